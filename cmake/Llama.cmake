# The target llama_cpp, for the example, the test and the benchmark. The libraries never need it.

set(PHILOMARK_LLAMA "" CACHE PATH "A prefix that holds include/llama.h and lib/libllama")
if(NOT PHILOMARK_LLAMA)
  return()
endif()

find_library(LLAMA_LIBRARY llama PATHS ${PHILOMARK_LLAMA}/lib NO_DEFAULT_PATH NO_CACHE)
if(NOT LLAMA_LIBRARY OR NOT EXISTS ${PHILOMARK_LLAMA}/include/llama.h)
  message(FATAL_ERROR "PHILOMARK_LLAMA is ${PHILOMARK_LLAMA}, which lacks llama.h or libllama")
endif()

# The prefix may hold other builds of our own dependencies, so it is searched last.
cmake_path(GET OPENSSL_CRYPTO_LIBRARY PARENT_PATH system_folder)
add_library(llama_cpp INTERFACE)
target_compile_options(llama_cpp INTERFACE "SHELL:-idirafter ${PHILOMARK_LLAMA}/include")
target_link_libraries(llama_cpp INTERFACE -Wl,${LLAMA_LIBRARY} -Wl,--allow-shlib-undefined
                      -Wl,-rpath,${system_folder}:${PHILOMARK_LLAMA}/lib)
