target_sources(philomark_text_objects PRIVATE
               added_section.c document.c fancy_regex.c from_path.c gguf_families.c gguf_model.c
               gguf_special.c gguf_tokenizer.c loader.c merges_section.c model_section.c
               normalizer_section.c pre_tokenizer_section.c ranks.c script.c shortcuts.c
               step_sections.c tekken.c tiktoken.c tokenizer_json.c unigram_section.c)
