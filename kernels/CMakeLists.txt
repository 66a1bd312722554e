# philomark_kernels: the CUDA back end, or a stand-in that reports its absence.

set(cuda_sources draft.cu draw.cu engine.cu finish.cu mask.cu scan.cu step.cu weigh.cu)
add_library(philomark_kernels OBJECT)

# The emulator builds the same sources.
list(TRANSFORM cuda_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_target_properties(philomark_kernels PROPERTIES PM_CUDA_SOURCES "${cuda_sources}")

if(NOT PHILOMARK_HAS_CUDA)
  target_sources(philomark_kernels PRIVATE absent.c)
  return()
endif()

target_sources(philomark_kernels PRIVATE runtime.c ${cuda_sources})
pm_use_cuda(philomark_kernels)
# A spill or a stack frame in the kernels that read logits is a loss of speed: say so.
set_source_files_properties(scan.cu weigh.cu finish.cu PROPERTIES COMPILE_OPTIONS
                            "-Xptxas=--warn-on-spills,--warn-on-local-memory-usage")
