target_sources(philomark_host PRIVATE list.c philox_words.c philox_words_avx2.c version2_words.c
               version2_words_avx2.c)
