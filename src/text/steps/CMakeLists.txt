target_sources(philomark_text_objects PRIVATE
               added.c charsmap.c classes.c delimiters.c editor.c forms.c graphemes.c pattern.c
               rewrite.c runs.c scanners.c split.c)
