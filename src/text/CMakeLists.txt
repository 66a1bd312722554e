# libphilomark_text. It reaches libphilomark through the public API only.

pm_require(pcre2 libpcre2-8 libpcre2-dev)
pm_require(utf8proc libutf8proc libutf8proc-dev)

add_library(philomark_text_objects OBJECT
            detector.c encoder.c tokenizer.c unicode/properties.c
            formats/added_section.c formats/document.c formats/gguf_families.c
            formats/gguf_model.c formats/gguf_special.c formats/gguf_tokenizer.c formats/loader.c
            formats/model_section.c formats/step_sections.c formats/tokenizer_json.c
            models/bpe.c models/cache.c models/merge.c models/pairs.c models/vocabulary.c
            repair/characters.c repair/doubled_spaces.c repair/hard_wraps.c repair/look_alikes.c
            repair/repairer.c repair/reply_marks.c repair/script.c repair/search.c
            repair/signs.c
            steps/added.c steps/editor.c steps/nfc.c steps/pattern.c steps/rewrite.c
            steps/scanners.c steps/split.c steps/syntax.c)
target_link_libraries(philomark_text_objects
                      PUBLIC OpenSSL::Crypto PkgConfig::pcre2 PkgConfig::utf8proc)

pm_add_libraries(philomark_text philomark_text_objects)
target_link_libraries(philomark_text PUBLIC philomark PRIVATE $<BUILD_INTERFACE:philomark_base>)
target_link_libraries(philomark_text_static PUBLIC philomark_static)
