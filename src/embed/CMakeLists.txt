target_sources(philomark_host PRIVATE cpu_engine.c draft.c grams.c pool.c sampler.c track.c)
