# libphilomark, shared and static, from the host objects and the kernels.

# Defines <name> (shared) and <name>_static from the object libraries that follow.
function(pm_add_libraries name)
  add_library(${name} SHARED)
  add_library(${name}_static STATIC)
  foreach(target ${name} ${name}_static)
    target_link_libraries(${target} PRIVATE ${ARGN})
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C
                          VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  endforeach()
endfunction()

pm_add_libraries(philomark philomark_host philomark_kernels)
