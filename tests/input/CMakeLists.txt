if(PHILOMARK_TOOLS)
  pm_add_test(input SOURCES numbers.c quota.c ${PROJECT_SOURCE_DIR}/tools/philomark/cli/cores.c
              LIBRARIES philomark_input)
  pm_add_tsan_test(input_pipeline SOURCES pipeline.c LIBRARIES philomark_input)
endif()
