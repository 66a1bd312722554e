cmake_minimum_required(VERSION 3.22)

file(STRINGS include/philomark/status.h version_line REGEX "define PM_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(philomark VERSION ${version} LANGUAGES C
        DESCRIPTION "Watermark the text that a language model generates, and detect the mark")

option(PHILOMARK_TEXT "Build the text library" ${PROJECT_IS_TOP_LEVEL})
option(PHILOMARK_TOOLS "Build the text library, the commands and the examples"
       ${PROJECT_IS_TOP_LEVEL})
option(PHILOMARK_INSTALL "Define the rules of cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(PHILOMARK_TESTS "Build the tests (needs Criterion)" OFF)
option(PHILOMARK_WERROR "Treat compiler warnings as errors" OFF)
set(PHILOMARK_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if nvcc is found")
set(PHILOMARK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)

# Everything in libphilomark but the kernels. Each folder of src/ adds its own sources.
add_library(philomark_host OBJECT)
target_link_libraries(philomark_host PUBLIC OpenSSL::Crypto PkgConfig::yaml Threads::Threads m)
add_subdirectory(src/core)
add_subdirectory(src/sampling)
add_subdirectory(src/embed)
add_subdirectory(src/detect)
add_subdirectory(kernels)
include(cmake/Libraries.cmake)

if(PHILOMARK_TEXT OR PHILOMARK_TOOLS)
  add_subdirectory(src/text)
endif()
if(PHILOMARK_TOOLS)
  add_subdirectory(tools)
endif()
if(PHILOMARK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PHILOMARK_INSTALL AND NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
