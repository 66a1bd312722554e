if(PHILOMARK_TOOLS)
  pm_add_test(corpus SOURCES numbers.c LIBRARIES philomark_input)
  pm_add_tsan_test(corpus_scan SOURCES pipeline.c LIBRARIES philomark_input)
endif()
