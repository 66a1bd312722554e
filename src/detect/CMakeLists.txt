target_sources(philomark_host PRIVATE calibrator.c detector.c exclusions.c pair_counts.c scoring.c
               spans.c)
