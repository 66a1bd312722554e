if(TARGET llama_cpp)
  set(sources adapter.c opening.c ../support/backends.c)
  pm_add_test(llama SOURCES ${sources} as_released.c marker.c released.c
              LIBRARIES philomark_llama philomark_static llama_cpp)

  # The first release had the whole adapter in its header, so programs of that time carry it.
  pm_add_test(llama_released SOURCES ${sources} LIBRARIES philomark_static llama_cpp)
  target_include_directories(test_llama_released BEFORE PRIVATE ../released/0.1.0/include)
  target_compile_definitions(test_llama_released PRIVATE PM_LLAMA_IS_RELEASED)
else()
  pm_skip_test(llama "needs llama.cpp (PHILOMARK_LLAMA)")
  pm_skip_test(llama_released "needs llama.cpp (PHILOMARK_LLAMA)")
endif()
