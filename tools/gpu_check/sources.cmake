# Gives `target` the C sources of the check. The tests build it for the emulator too.
function(pm_add_gpu_check_sources target)
  set(folder ${PROJECT_SOURCE_DIR}/tools/gpu_check)
  set(vectors ${PROJECT_SOURCE_DIR}/tests/vectors)
  foreach(name arithmetic calls filters inputs main mirror opening stateful stateless timing trial
          vectors)
    target_sources(${target} PRIVATE ${folder}/${name}.c)
  endforeach()
  set(embedded prf.json sample.json mask.json v2.json)
  list(TRANSFORM embedded PREPEND ${vectors}/)
  set_source_files_properties(${folder}/vectors.c PROPERTIES
                              COMPILE_DEFINITIONS VECTOR_FOLDER="${vectors}"
                              OBJECT_DEPENDS "${embedded}")
endfunction()
