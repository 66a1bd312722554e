# The kinds of test that a folder of tests/ can add.

add_custom_target(quick_tests)
add_custom_target(tsan_tests)

# Puts the test <name> and its program, test_<name>, in the quick loop.
function(pm_make_quick name)
  add_dependencies(quick_tests test_${name})
  set_property(TEST ${name} APPEND PROPERTY LABELS quick)
endfunction()

# A Criterion program, test_<name>. It links statically, so that it can reach internal functions.
# It is in the quick loop unless its name, a source or a library says `emulated`.
function(pm_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  if(NOT test_LIBRARIES)
    set(test_LIBRARIES philomark_static)
  endif()
  add_executable(test_${name} ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_support skip_rule ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  # Criterion passes a test that leaks unless the sanitizer aborts.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=abort_on_error=1
                       LABELS criterion)
  if(NOT "${ARGV}" MATCHES emulated)
    pm_make_quick(${name})
  endif()
endfunction()

# A Criterion program of these sources and the folder's emulated_avx512.c, which SIMDe runs on AVX2.
function(pm_add_avx512_test name)
  find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
  if(NOT SIMDE_INCLUDE_DIR)
    pm_skip_test(${name} "needs SIMDe (libsimde-dev)")
    return()
  endif()
  pm_add_test(${name} SOURCES ${ARGN} emulated_avx512.c)
  target_include_directories(test_${name} SYSTEM PRIVATE ${SIMDE_INCLUDE_DIR})
  set_source_files_properties(emulated_avx512.c PROPERTIES
                              COMPILE_OPTIONS "-O1;-mavx2;-mfma;-mf16c;-Wno-psabi")
endfunction()

# A program with its own main, test_<name>, that also runs under TSan, where Criterion crashes.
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
  pm_make_quick(${name})
endfunction()

# For each release, a test <name>_<version>: its C client, compiled with that release's headers
# alone and linked to the libraries that follow, must print what it printed then. With QUICK,
# the tests are in the quick loop.
function(pm_add_released_clients name)
  cmake_parse_arguments(PARSE_ARGV 1 test QUICK "" "")
  add_library(${name}_libraries INTERFACE)
  foreach(library ${test_UNPARSED_ARGUMENTS})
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
    if(test_QUICK)
      pm_make_quick(${name}_${version})
    endif()
  endforeach()
endfunction()

# A test that cannot run here, and says so. With PHILOMARK_NO_SKIPS set, it fails.
function(pm_skip_test name reason)
  add_test(NAME ${name}
           COMMAND sh -c [[echo "$0" && test -z "$PHILOMARK_NO_SKIPS" && exit 77]] "${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# A plain program of SOURCES must print the same here as on an emulated aarch64. There it cannot
# link the library, so it gets LIBRARY_SOURCES, which are paths below src/.
function(pm_add_arm_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARY_SOURCES")
  find_program(ARM_COMPILER aarch64-linux-gnu-gcc)
  find_program(ARM_EMULATOR qemu-aarch64)
  if(PHILOMARK_SANITIZE)
    return()
  elseif(NOT ARM_COMPILER OR NOT ARM_EMULATOR)
    pm_skip_test(${name} "needs gcc-aarch64-linux-gnu and qemu-user")
    return()
  endif()
  add_executable(test_${name} ${test_SOURCES})
  target_include_directories(test_${name} PRIVATE . ..)
  target_link_libraries(test_${name} PRIVATE philomark_static)

  list(TRANSFORM test_LIBRARY_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/src/)
  set(sources ${test_SOURCES} ${test_LIBRARY_SOURCES})
  file(GLOB headers ${PROJECT_SOURCE_DIR}/src/*/*.h ../support/*.h *.h)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/test_${name}_arm)
  add_custom_command(OUTPUT ${program} DEPENDS ${sources} ${headers}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${ARM_COMPILER} -std=c11 -D_DEFAULT_SOURCE -O2 -static ${host_flags} -I. -I..
            -I../../src -I../../include ${sources} -lm -o ${program})
  add_custom_target(${name}_for_arm ALL DEPENDS ${program})
  add_test(NAME ${name} COMMAND sh -c [[here=$("$0") && arm=$("$@") && test "$here" = "$arm"]]
           $<TARGET_FILE:test_${name}> ${ARM_EMULATOR} ${program})
endfunction()
