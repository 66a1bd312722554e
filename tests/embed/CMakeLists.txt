pm_add_test(embed SOURCES cases.c chooser.c drafts.c engines.c long_slots.c model.c opening.c
            slots.c ../support/backends.c)

pm_add_tsan_test(embed_threads SOURCES threads.c)
target_link_options(test_embed_threads PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
