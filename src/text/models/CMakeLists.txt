target_sources(philomark_text_objects PRIVATE
               bpe.c cache.c merge.c merge_long.c merge_short.c
               model.c pairs.c trie.c unigram.c vocabulary.c)
