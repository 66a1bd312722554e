if(NOT PHILOMARK_HAS_CUDA OR SKBUILD)
  return()
endif()

include(sources.cmake)
add_executable(philomark_gpu_check baselines.cu probes.cu $<TARGET_OBJECTS:philomark_base>
               $<TARGET_OBJECTS:philomark_host> $<TARGET_OBJECTS:philomark_kernels>)
pm_add_gpu_check_sources(philomark_gpu_check)
set_target_properties(philomark_gpu_check PROPERTIES OUTPUT_NAME philomark-gpu-check
                      LINKER_LANGUAGE C)

# Static libraries where the system has them, so that the program can be copied to any machine.
foreach(library crypto yaml)
  find_library(PM_CHECK_${library} NAMES lib${library}.a ${library} REQUIRED
               HINTS ${yaml_LIBRARY_DIRS})
  mark_as_advanced(PM_CHECK_${library})
  target_link_libraries(philomark_gpu_check PRIVATE ${PM_CHECK_${library}})
endforeach()
pm_use_cuda(philomark_gpu_check)
target_link_libraries(philomark_gpu_check PRIVATE -l:libstdc++.a -static-libgcc m) # for CUB
