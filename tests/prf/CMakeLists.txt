if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  pm_add_test(prf SOURCES philox.c version2.c)
  return()
endif()

pm_add_test(prf SOURCES philox.c vector_words.c version2.c)
pm_add_avx512_test(prf_emulated_avx512 vector_words.c)
pm_add_arm_test(prf_under_qemu SOURCES digest.c LIBRARY_SOURCES prf/version2_words.c)
