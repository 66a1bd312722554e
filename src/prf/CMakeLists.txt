target_sources(philomark_host PRIVATE philox_words.c philox_words_avx2.c)
