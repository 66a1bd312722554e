target_sources(philomark_text_objects PRIVATE
               added_section.c document.c fancy_regex.c gguf_families.c gguf_model.c gguf_special.c
               gguf_tokenizer.c loader.c model_section.c normalizer_section.c
               pre_tokenizer_section.c step_sections.c tokenizer_json.c unigram_section.c)
