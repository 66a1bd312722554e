# The extension module, linked statically so that a wheel needs no libphilomark beside it.

find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  pm_note_missing("the headers of Python 3.11 or later" python3-dev)
  return()
endif()

# <build>/python holds an importable package, for testing without a second build.
set(package ${CMAKE_CURRENT_BINARY_DIR}/philomark)
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/philomark
     philomark/[!_]* philomark/*.py philomark/*.pyi)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/philomark/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

Python_add_library(philomark_python MODULE native/arrays.c native/config.c native/corpus.c
                   native/detector.c native/llama.c native/module.c native/record.c native/sampler.c
                   native/stateless.c native/tokenizer.c)
# The stable ABI of Python 3.11: one wheel serves every later version.
target_compile_definitions(philomark_python PRIVATE Py_LIMITED_API=0x030B0000)
set_target_properties(philomark_python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})
target_link_libraries(philomark_python PRIVATE philomark_input philomark_llama philomark_text_static)
if(NOT APPLE)
  # Keeps our CUDA runtime and pm_ names apart from any other copy in the process.
  target_link_options(philomark_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  add_dependencies(philomark_python philomark_cli)
  install(TARGETS philomark_python DESTINATION philomark COMPONENT python)
  install(TARGETS philomark_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  if(PHILOMARK_BUNDLED_LICENSES)
    install(DIRECTORY ${PHILOMARK_BUNDLED_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses
            COMPONENT python)
  endif()
endif()
