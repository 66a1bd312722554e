add_subdirectory(input)
add_subdirectory(serve)

add_executable(philomark_cli
               calibrate.c detect.c exec.c export_vllm.c info.c init.c main.c serve.c tokenize.c
               cli/cli.c cli/config.c cli/cores.c cli/options.c cli/program.c
               output/checkpoint.c output/damage.c output/display.c output/excerpt.c output/html.c
               output/output.c output/overwrite.c output/page.c output/report.c output/result.c output/shading.c)
set_target_properties(philomark_cli PROPERTIES OUTPUT_NAME philomark)
target_link_libraries(philomark_cli PRIVATE philomark_input philomark_serve philomark_text_static
                      OpenSSL::Crypto PkgConfig::zlib)
