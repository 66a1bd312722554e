# libphilomark, shared and static, from the host objects and the kernels.

# Defines <name> (shared) and <name>_static from the object libraries that follow. Both also go by
# the names of the installed package, such as philomark::<name>.
function(pm_add_libraries name)
  add_library(${name} SHARED)
  add_library(${name}_static STATIC)
  foreach(target ${name} ${name}_static)
    add_library(philomark::${target} ALIAS ${target})
    foreach(part ${ARGN})
      target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${part}>)
    endforeach()
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)
  endforeach()
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR})
  if(NOT APPLE)
    target_link_options(${name} PRIVATE
                        "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  endif()
endfunction()

pm_add_libraries(philomark philomark_base philomark_host philomark_kernels)
if(PHILOMARK_HAS_CUDA)
  # nvcc makes the members of anonymous namespaces global, where a static library would show them.
  add_custom_command(TARGET philomark_static POST_BUILD VERBATIM
                     COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=*_GLOBAL__N_*
                             $<TARGET_FILE:philomark_static>)
endif()
