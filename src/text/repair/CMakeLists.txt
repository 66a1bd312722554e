target_sources(philomark_text_objects PRIVATE
               characters.c doubled_spaces.c hard_wraps.c hidden_gaps.c look_alikes.c repairer.c
               reply_marks.c script.c search.c signs.c)
