# libphilomark_text. It reaches libphilomark through the public API only.

pm_require(pcre2 libpcre2-8 libpcre2-dev)
pm_require(utf8proc libutf8proc libutf8proc-dev)

add_library(philomark_text_objects OBJECT
            added.c cache.c detector.c document.c encoder.c load.c load_added.c load_model.c
            load_steps.c merge.c model.c nfc.c pairs.c pattern.c rewrite.c scanners.c split.c
            syntax.c tokenizer.c unicode.c vocabulary.c)
target_link_libraries(philomark_text_objects
                      PUBLIC OpenSSL::Crypto PkgConfig::pcre2 PkgConfig::utf8proc)

pm_add_libraries(philomark_text philomark_text_objects)
target_link_libraries(philomark_text PUBLIC philomark)
target_link_libraries(philomark_text_static PUBLIC philomark_static)
