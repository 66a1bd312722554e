target_sources(philomark_host PRIVATE arguments.c backend.c choices.c chooser.c cpu_engine.c
               cpu_slot.c draft.c draw.c grams.c mask.c pool.c sampler.c)
