target_sources(philomark_host PRIVATE dispatch.c list.c scalar.c select.c tiled_draw.c
               tiled_head.c tiled_mass.c tiled_nucleus.c tiles.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  pm_add_instruction_set(avx2.c -mavx2 -mfma -mf16c -mbmi -mpopcnt)
  pm_add_instruction_set(avx512.c -mavx512f -mavx512dq -mfma -mbmi -mpopcnt)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  pm_add_instruction_set(neon.c)
endif()
