# Sets `out` to the JSON array at the path that follows, as a C array of `type` and its length.
function(json_as_c_array out type json)
  string(JSON array GET "${json}" ${ARGN})
  string(JSON length LENGTH "${array}")
  string(REGEX REPLACE "[][ \n]" "" elements "${array}")
  set(${out} "(const ${type}[]){${elements}}, ${length}" PARENT_SCOPE)
endfunction()

# Writes the C file that defines what known_draws.h declares.
function(write_known_draws path)
  set(vectors ${PROJECT_SOURCE_DIR}/tests/vectors/v2.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${vectors})
  file(READ ${vectors} json)
  string(JSON key GET "${json}" key)
  string(REGEX REPLACE "(................)" "0x\\1u," limbs ${key})

  string(JSON count LENGTH "${json}" draws)
  math(EXPR last "${count} - 1")
  foreach(i RANGE ${last})
    string(JSON row GET "${json}" draws ${i} row)
    string(JSON token GET "${json}" draws ${i} token)
    json_as_c_array(logits float "${json}" rows ${row})
    json_as_c_array(context int32_t "${json}" draws ${i} context)
    string(APPEND draws "    {${logits}, ${context}, ${token}},\n")
  endforeach()

  file(CONFIGURE OUTPUT ${path} CONTENT [[
#include "known_draws.h"

const pm_key known_key = {.limbs = {${limbs}}};
const known_draw known_draws[] = {
${draws}};
const size_t known_draw_count = ${count};
]])
endfunction()
