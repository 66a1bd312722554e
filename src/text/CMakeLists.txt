# libphilomark_text. It reaches libphilomark through the public API only.

pm_require(onig "oniguruma>=6.9.7" libonig-dev)
pm_require(utf8proc libutf8proc libutf8proc-dev)

add_library(philomark_text_objects OBJECT detector.c encoder.c fingerprint.c tokenizer.c
            unicode/byte_level.c unicode/properties.c)
add_subdirectory(formats)
add_subdirectory(models)
add_subdirectory(repair)
add_subdirectory(steps)
target_link_libraries(philomark_text_objects
                      PUBLIC OpenSSL::Crypto PkgConfig::onig Threads::Threads PkgConfig::utf8proc)

pm_add_libraries(philomark_text philomark_text_objects)
target_link_libraries(philomark_text PUBLIC philomark PRIVATE $<BUILD_INTERFACE:philomark_base>)
target_link_libraries(philomark_text_static PUBLIC philomark_static)
