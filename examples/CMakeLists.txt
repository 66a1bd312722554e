add_subdirectory(ngram)

if(TARGET llama_cpp)
  add_executable(llama-generate llama_generate.c)
  target_link_libraries(llama-generate PRIVATE philomark_static llama_cpp)
endif()
