# The checks of philomark-gpu-check, on the emulator. Sanitizers slow it, so they get fewer cases.
include(${PROJECT_SOURCE_DIR}/tools/gpu_check/sources.cmake)
add_executable(gpu_check_emulated)
pm_add_gpu_check_sources(gpu_check_emulated)
pm_emulate(gpu_check_emulated ${PROJECT_SOURCE_DIR}/tools/gpu_check/baselines.cu
           ${PROJECT_SOURCE_DIR}/tools/gpu_check/probes.cu)
target_link_libraries(gpu_check_emulated PRIVATE philomark_emulated m)
add_dependencies(tsan_tests gpu_check_emulated)

if(PHILOMARK_SANITIZE MATCHES thread)
  set(effort 1)
elseif(PHILOMARK_SANITIZE)
  set(effort 5)
else()
  set(effort 20)
endif()
foreach(check draw-vectors mask-vectors mask draw wide-rows many-rows far-rows alignment scan-turns
        second-draws small-top-k probabilities nucleus-edge repeatability drafts sampler penalties
        opening graph-replay two-streams prf-vectors arithmetic timing)
  add_test(NAME emulated_${check}
           COMMAND gpu_check_emulated --only ${check} --effort ${effort} --output ${check}.json)
  # These start thousands of steps or blocks, which is slow under TSan and shows it nothing new.
  if(NOT check MATCHES "^(timing|scan-turns)$")
    set_tests_properties(emulated_${check} PROPERTIES LABELS tsan)
  endif()
endforeach()

pm_add_test(kernels SOURCES errors.c fixture.c launches.c LIBRARIES philomark_emulated m)

# The suites that loop over every back end, with the emulator as one more.
set(suites known_answers.c properties.c stateless.c trial.c judge.c)
list(TRANSFORM suites PREPEND ../sampling/)
pm_add_test(sampling_emulated_cuda SOURCES present.c ../support/backends.c ${suites}
            LIBRARIES philomark_emulated)
set(suites cases.c drafts.c engines.c model.c opening.c slots.c)
list(TRANSFORM suites PREPEND ../embed/)
pm_add_test(embed_emulated_cuda SOURCES present.c ../support/backends.c ${suites}
            LIBRARIES philomark_emulated)

if(TARGET philomark_gpu_check)
  add_test(NAME gpu_check_on_hardware COMMAND philomark_gpu_check)
  set_tests_properties(gpu_check_on_hardware PROPERTIES SKIP_RETURN_CODE 77)

  # A host project's fast math must leave no inexact instruction in the shared formulas.
  set(root ${PROJECT_SOURCE_DIR})
  set(flags --use_fast_math ${PM_CUDA_ROUNDING} -std=c++17)
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND flags -ccbin=${CMAKE_CUDA_HOST_COMPILER})
  endif()
  add_test(NAME nvcc_rounds_exactly
           COMMAND ${CMAKE_CUDA_COMPILER} ${flags} -ptx -o -
                   -I${root} -I${root}/src -I${root}/include ${root}/tools/gpu_check/probes.cu)
  set_tests_properties(nvcc_rounds_exactly PROPERTIES PASS_REGULAR_EXPRESSION "div\\.rn\\.f32"
                       FAIL_REGULAR_EXPRESSION "\\.ftz;\\.approx;div\\.full")
endif()
