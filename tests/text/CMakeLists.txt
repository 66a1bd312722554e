if(TARGET philomark_text_static)
  pm_add_test(text SOURCES detector.c encoding.c gguf.c loading.c merge.c repair.c
              repair_rates.c samples.c scanners.c
              LIBRARIES philomark_text_static)
endif()
