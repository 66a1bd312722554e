# The library that `philomark exec` preloads. In a build tree, an installed tree and a wheel alike,
# the command finds it at ../lib/philomark/ from its own folder.

set(folder lib/philomark)
set(name libphilomark_preload.so)

# It draws on the host, so it carries no CUDA runtime into the program.
add_library(philomark_preload MODULE hooks.c start.c ${PROJECT_SOURCE_DIR}/kernels/absent.c)
target_link_libraries(philomark_preload PRIVATE philomark_llama philomark_base philomark_host)
target_link_options(philomark_preload PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(philomark_preload PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_dependencies(philomark_cli philomark_preload)
target_compile_definitions(philomark_cli PRIVATE PM_PRELOAD_PATH="../${folder}/${name}")

if(SKBUILD)
  install(TARGETS philomark_preload DESTINATION ${SKBUILD_DATA_DIR}/${folder} COMPONENT python)
elseif(PHILOMARK_INSTALL)
  include(GNUInstallDirs)
  cmake_path(SET destination NORMALIZE ${CMAKE_INSTALL_BINDIR}/../${folder})
  install(TARGETS philomark_preload DESTINATION ${destination})
endif()
