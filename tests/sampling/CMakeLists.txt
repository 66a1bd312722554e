set(on_each_backend known_answers.c properties.c extremes.c lists.c masses.c stateless.c trial.c
    judge.c ../support/backends.c)
pm_add_test(sampling SOURCES ${on_each_backend} batches.c ceilings.c distribution.c rules.c)

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  return()
endif()

find_path(SIMDE_INCLUDE_DIR simde/x86/avx512.h)
if(SIMDE_INCLUDE_DIR)
  pm_add_test(sampling_emulated_avx512 SOURCES ${on_each_backend} emulated_avx512.c)
  target_include_directories(test_sampling_emulated_avx512 SYSTEM PRIVATE ${SIMDE_INCLUDE_DIR})
  set_source_files_properties(emulated_avx512.c PROPERTIES
                              COMPILE_OPTIONS "-O1;-mavx2;-mfma;-mf16c;-Wno-psabi")
else()
  pm_skip_test(sampling_emulated_avx512 "needs SIMDe (libsimde-dev)")
endif()

find_program(ARM_COMPILER aarch64-linux-gnu-gcc)
find_program(ARM_EMULATOR qemu-aarch64)
if(ARM_COMPILER AND ARM_EMULATOR AND NOT PHILOMARK_SANITIZE)
  include(known_draws.cmake)
  write_known_draws(${CMAKE_CURRENT_BINARY_DIR}/known_draws.c)
  set(sources digest.c trial.c judge.c ${CMAKE_CURRENT_BINARY_DIR}/known_draws.c)
  add_executable(sampling_digest ${sources})
  target_include_directories(sampling_digest PRIVATE . ..)
  target_link_libraries(sampling_digest PRIVATE philomark_static)

  set(sampling ${PROJECT_SOURCE_DIR}/src/sampling)
  foreach(file list.c scalar.c select.c tiled_draw.c tiled_head.c tiled_mass.c tiled_nucleus.c
          tiles.c neon.c)
    list(APPEND sources ${sampling}/${file})
  endforeach()
  file(GLOB headers ${PROJECT_SOURCE_DIR}/src/*/*.h *.h)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/sampling_digest_arm)
  add_custom_command(OUTPUT ${program} DEPENDS ${sources} ${headers}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${ARM_COMPILER} -std=c11 -O2 -static ${host_flags} -I. -I.. -I../../src
            -I../../include ${sources} -lm -o ${program})
  add_custom_target(sampling_digest_for_arm ALL DEPENDS ${program})
  add_test(NAME sampling_neon_under_qemu
           COMMAND sh -c [[here=$("$0") && arm=$("$@") && test "$here" = "$arm"]]
                   $<TARGET_FILE:sampling_digest> ${ARM_EMULATOR} ${program})
elseif(NOT PHILOMARK_SANITIZE)
  pm_skip_test(sampling_neon_under_qemu "needs gcc-aarch64-linux-gnu and qemu-user")
endif()
