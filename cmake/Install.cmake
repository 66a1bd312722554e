# What `cmake --install` puts in place. The installed tree can be moved as a whole.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/philomark)
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH libdir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(REGEX REPLACE "/$" "" prefix_from_pkgconfig "${prefix_from_pkgconfig}")

# Installs lib<name>, shared and static, and its pkg-config file. STATIC_LINK holds the linker
# flags that the static one needs: as flags, they burden no user of the shared one.
function(pm_install_libraries name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "DESCRIPTION;REQUIRES" "STATIC_LINK")
  foreach(flag ${library_STATIC_LINK})
    target_link_libraries(${name}_static INTERFACE $<INSTALL_INTERFACE:${flag}>)
  endforeach()
  install(TARGETS ${name} ${name}_static EXPORT philomark
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

  list(JOIN library_STATIC_LINK " " static_link)
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

cmake_path(GET OPENSSL_CRYPTO_LIBRARY PARENT_PATH crypto_folder)
set(core_link -L${crypto_folder} -lcrypto ${yaml_LDFLAGS} -pthread -lm)
if(PHILOMARK_HAS_CUDA)
  list(PREPEND core_link ${CUDA_cudart_static_LIBRARY} -ldl -lrt)
endif()
pm_install_libraries(philomark DESCRIPTION "${PROJECT_DESCRIPTION}" STATIC_LINK ${core_link})
install(DIRECTORY include/philomark TYPE INCLUDE PATTERN text.h EXCLUDE)

if(TARGET philomark_text)
  pm_install_libraries(philomark_text DESCRIPTION "Tokenize text, and detect the mark in it"
                       REQUIRES "philomark = ${PROJECT_VERSION}"
                       STATIC_LINK ${onig_LDFLAGS} ${utf8proc_LDFLAGS})
  set_target_properties(philomark_text PROPERTIES INSTALL_RPATH $ORIGIN)
  install(FILES include/philomark/text.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/philomark)
endif()

foreach(program philomark_cli philomark_bench philomark_gpu_check)
  if(TARGET ${program})
    # The benchmark may be linked to a llama.cpp outside the system's folders.
    set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${program})
  endif()
endforeach()
if(TARGET philomark_cli)
  install(FILES docs/philomark.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

install(EXPORT philomark NAMESPACE philomark:: FILE philomarkConfig.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/philomarkConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/philomarkConfigVersion.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
