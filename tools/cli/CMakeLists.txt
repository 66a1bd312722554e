add_executable(philomark_cli
               calibrate.c
               checkpoint.c cli.c detect.c display.c keys.c main.c notes.c options.c output.c
               settings.c tokenize.c)
set_target_properties(philomark_cli PROPERTIES OUTPUT_NAME philomark)
target_link_libraries(philomark_cli PRIVATE philomark_corpus philomark_report philomark_text_static
                      OpenSSL::Crypto PkgConfig::zlib)
target_link_libraries(philomark_cli PRIVATE philomark_serve)
