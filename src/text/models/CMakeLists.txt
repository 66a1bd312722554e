target_sources(philomark_text_objects PRIVATE
               bpe.c cache.c merge.c pairs.c vocabulary.c)
