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

# For each release, a test <name>_<version>: its C client, compiled with that release's headers
# alone and linked to the libraries that follow, must print what it printed then.
function(pm_add_released_clients name)
  add_library(${name}_libraries INTERFACE)
  foreach(library ${ARGN})
    target_link_libraries(${name}_libraries INTERFACE $<LINK_ONLY:${library}>)
  endforeach()
  file(GLOB clients CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/released/*/client.c)
  foreach(client ${clients})
    cmake_path(GET client PARENT_PATH folder)
    cmake_path(GET folder FILENAME version)
    set(program test_${name}_${version})
    add_executable(${program} ${client})
    set_target_properties(${program} PROPERTIES INCLUDE_DIRECTORIES "")
    target_include_directories(${program} SYSTEM PRIVATE ${folder}/include) # so not linted
    target_link_libraries(${program} PRIVATE ${name}_libraries)
    add_test(NAME ${name}_${version}
             COMMAND bash -o pipefail -c [["$0" "$1" | diff "$1/expected/client.txt" -]]
                     $<TARGET_FILE:${program}> ${folder})
  endforeach()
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
