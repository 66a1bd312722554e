set(on_each_backend known_answers.c properties.c extremes.c lists.c masses.c stateless.c trial.c
    judge.c ../support/backends.c)
pm_add_test(sampling SOURCES ${on_each_backend} batches.c ceilings.c distribution.c rules.c)

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  return()
endif()

pm_add_avx512_test(sampling_emulated_avx512 ${on_each_backend})

include(known_draws.cmake)
write_known_draws(${CMAKE_CURRENT_BINARY_DIR}/known_draws.c)
set(sampling list.c neon.c scalar.c select.c tiled_draw.c tiled_head.c tiled_mass.c tiled_nucleus.c
    tiles.c)
list(TRANSFORM sampling PREPEND sampling/)
pm_add_arm_test(sampling_neon_under_qemu
                SOURCES digest.c trial.c judge.c ${CMAKE_CURRENT_BINARY_DIR}/known_draws.c
                LIBRARY_SOURCES ${sampling} prf/version2_words.c)
