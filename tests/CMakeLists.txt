enable_language(CXX) # for the kernels on the emulator
pm_require(criterion criterion libcriterion-dev)
pm_require(json json-c libjson-c-dev)

add_library(test_support STATIC support/fixtures.c support/vectors.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC PM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC PkgConfig::criterion PkgConfig::json m)

# A Criterion program, test_<name>. It links statically, so that it can reach internal functions.
function(pm_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  if(NOT test_LIBRARIES)
    set(test_LIBRARIES philomark_static)
  endif()
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_support ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  # Criterion passes a test that leaks unless the sanitizer aborts.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=abort_on_error=1)
endfunction()

# A program with its own main, test_<name>, that also runs under TSan, where Criterion crashes.
add_custom_target(tsan_tests)
function(pm_add_tsan_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;ARGUMENTS")
  if(NOT test_LIBRARIES)
    set(test_LIBRARIES philomark_static)
  endif()
  add_executable(test_${name} ${test_SOURCES})
  target_compile_definitions(test_${name} PRIVATE PM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(test_${name} PRIVATE Threads::Threads m ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name} ${test_ARGUMENTS})
  set_tests_properties(${name} PROPERTIES LABELS tsan)
  add_dependencies(tsan_tests test_${name})
endfunction()

# A test that cannot run here, and says so.
function(pm_skip_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
