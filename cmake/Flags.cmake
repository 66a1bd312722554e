# Compiler settings for every target of this project. A parent project does not see them.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include_directories(include src .)
add_compile_definitions(_DEFAULT_SOURCE)

# Every back end must round alike, so no compiler may fuse or reorder arithmetic on its own.
set(host_flags -fno-fast-math -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wvla)
if(PHILOMARK_WERROR)
  list(APPEND host_flags -Werror)
endif()
if(PHILOMARK_SANITIZE)
  list(APPEND host_flags -fsanitize=${PHILOMARK_SANITIZE} -fno-sanitize-recover=all
       -fno-omit-frame-pointer -g1) # Lines are enough for reports, and compile faster.
  add_link_options(-fsanitize=${PHILOMARK_SANITIZE})
endif()
if(PHILOMARK_FUZZ)
  list(APPEND host_flags -fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wstrict-prototypes>")
