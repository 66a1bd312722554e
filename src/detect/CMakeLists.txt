target_sources(philomark_host PRIVATE calibrator.c detector.c evidence.c exclusions.c group.c
               group_set.c pair_counts.c scoring.c spans.c unit_table.c)
