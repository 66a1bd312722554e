enable_language(CXX) # for the kernels on the emulator
pm_require(criterion criterion libcriterion-dev)
pm_require(json json-c libjson-c-dev)

add_library(test_support STATIC support/fixtures.c support/vectors.c)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC PM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC PkgConfig::criterion PkgConfig::json m)

add_library(skip_rule OBJECT support/skips.c)
target_link_libraries(skip_rule PRIVATE test_support)

include(support/Tests.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
