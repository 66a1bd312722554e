target_sources(philomark_text_objects PRIVATE
               added.c classes.c editor.c nfc.c pattern.c rewrite.c scanners.c split.c)
