# Decides whether to build the CUDA back end, and sets PHILOMARK_HAS_CUDA.

set(PHILOMARK_HAS_CUDA OFF)
if(NOT PHILOMARK_CUDA)
  return()
endif()

find_package(CUDAToolkit 12 QUIET)
if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND NOT CMAKE_CUDA_COMPILER)
  # Finding nvcc is not enough: it may refuse this machine's C++ compiler.
  set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT CUDAToolkit_FOUND OR NOT CMAKE_CUDA_COMPILER)
  if(NOT PHILOMARK_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "PHILOMARK_CUDA is ON, but no working nvcc of CUDA 12 or later was found. "
                        "Put it on PATH, or set CUDAToolkit_ROOT.")
  endif()
  message(STATUS "philomark: no working nvcc of CUDA 12 or later, so no CUDA back end")
  return()
endif()

# Code for one generation runs on its later members, and the driver compiles 75's PTX for the rest.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75 80-real 90-real)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
  endif()
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
set(PHILOMARK_HAS_CUDA ON)

# Programs that use the kernels are linked as C, without the C++ runtime.
set(CMAKE_CUDA_LINKER_PREFERENCE_PROPAGATES OFF)
set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "")
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")

# These also undo a --use_fast_math in CMAKE_CUDA_FLAGS, which would change tokens.
set(PM_CUDA_ROUNDING -fmad=false -ftz=false -prec-div=true)

# Compiles `target` to round as the host does, and links it to CUDA's static runtime.
function(pm_use_cuda target)
  set(flags ${PM_CUDA_ROUNDING} -Xcompiler=-fno-exceptions,-fno-threadsafe-statics,-Wall,-Wextra)
  if(PHILOMARK_WERROR)
    list(APPEND flags -Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${CUDA_cudart_static_LIBRARY} Threads::Threads
                        ${CMAKE_DL_LIBS} rt)
endfunction()
