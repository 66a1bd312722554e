target_sources(philomark_host PRIVATE calibrator.c detector.c exclusions.c scan.c spans.c tail.c
               tally.c words.c words_avx2.c)
