# Fuzz targets. With PHILOMARK_FUZZ they are libFuzzer programs, and `ctest -L fuzz` runs each
# briefly from a fixed seed. Otherwise they replay their seeds, as ordinary tests.

set(PHILOMARK_FUZZ_ARGUMENTS "-seed=1;-runs=20000" CACHE STRING "What ctest passes to libFuzzer")
add_custom_target(fuzzers)

# Defines fuzz_<name> from <name>.c. It starts from seeds/<name>/, and <name>.dict if there is one.
function(pm_add_fuzzer name)
  set(seeds ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  add_dependencies(fuzzers fuzz_${name})
  if(PHILOMARK_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    set(found ${CMAKE_CURRENT_BINARY_DIR}/found/${name})
    file(MAKE_DIRECTORY ${found})
    set(arguments ${PHILOMARK_FUZZ_ARGUMENTS} -timeout=30 ${found} ${seeds})
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
      list(APPEND arguments -dict=${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
    endif()
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
    file(GLOB arguments CONFIGURE_DEPENDS ${seeds}/*)
  endif()
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${arguments})
  set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz)
endfunction()

pm_add_fuzzer(config philomark_static)
target_compile_definitions(fuzz_config PRIVATE PM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(TARGET philomark_text_static)
  pm_add_fuzzer(tokenizer philomark_text_static)
  pm_add_fuzzer(corpus philomark_input PkgConfig::json)
endif()
