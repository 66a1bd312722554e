target_sources(philomark_host PRIVATE list.c murmur.c philox_words.c version2_words.c)

# Only these files may use wider instructions. They are chosen among at run time.
function(pm_add_instruction_set file)
  target_sources(philomark_host PRIVATE ${file})
  set_source_files_properties(${file} TARGET_DIRECTORY philomark_host
                              PROPERTIES COMPILE_OPTIONS "${ARGN}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  pm_add_instruction_set(words_avx2.c -mavx2)
  pm_add_instruction_set(words_avx512.c -mavx512f -mavx512dq)
endif()
