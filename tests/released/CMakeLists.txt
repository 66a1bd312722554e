if(NOT TARGET philomark_text)
  return()
endif()

pm_add_released_clients(released philomark_text philomark QUICK)

# A library of the future: each struct that starts with struct_size has one more member.
set(grown ${CMAKE_CURRENT_BINARY_DIR}/grown)
foreach(name config detect sampler sampling text)
  set(header ${PROJECT_SOURCE_DIR}/include/philomark/${name}.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} today)
  string(REGEX REPLACE "(_t struct_size;[^}]*)}" "\\1    uint64_t added_later;\n}" longer "${today}")
  if(longer STREQUAL today)
    message(FATAL_ERROR "found no struct to lengthen in ${header}")
  endif()
  file(CONFIGURE OUTPUT ${grown}/philomark/${name}.h CONTENT "@longer@" @ONLY)
endforeach()

# Only the files that see those structs are compiled again.
set(sees_structs "/(config|detect|embed)/[^/]*$|/detector[.]c")
add_library(philomark_grown SHARED
            "$<FILTER:$<TARGET_PROPERTY:philomark_host,SOURCES>,INCLUDE,${sees_structs}>"
            "$<FILTER:$<TARGET_OBJECTS:philomark_host>,EXCLUDE,${sees_structs}>"
            "$<FILTER:$<TARGET_OBJECTS:philomark_text_objects>,EXCLUDE,${sees_structs}>"
            ${PROJECT_SOURCE_DIR}/src/text/detector.c ${PROJECT_SOURCE_DIR}/kernels/absent.c)
target_include_directories(philomark_grown BEFORE PRIVATE ${grown})
target_compile_options(philomark_grown PRIVATE -O0 -Wno-missing-field-initializers)
target_link_libraries(philomark_grown PRIVATE philomark_base PkgConfig::yaml Threads::Threads
                      $<TARGET_PROPERTY:philomark_text_objects,LINK_LIBRARIES>)
pm_add_released_clients(released_with_longer_structs philomark_grown)
