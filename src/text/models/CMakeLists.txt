target_sources(philomark_text_objects PRIVATE
               bpe.c cache.c merge.c model.c pairs.c trie.c unigram.c vocabulary.c)
