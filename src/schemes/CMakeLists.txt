target_sources(philomark_host PRIVATE list.c
  gumbel/derive.c gumbel/scheme.c gumbel/score.c gumbel/tail.c
  sglang/scheme.c
  synthid/layers.c synthid/scheme.c synthid/table.c synthid/tail.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  pm_add_instruction_set(synthid/hashed_avx512.c -mavx512f -mavx512dq)
endif()
