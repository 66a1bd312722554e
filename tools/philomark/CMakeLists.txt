add_subdirectory(input)
add_subdirectory(serve)

add_executable(philomark_cli
               calibrate.c detect.c diagnose.c exec.c export_vllm.c grouping.c info.c init.c main.c
               serve.c tokenize.c verify.c
               cli/cli.c cli/config.c cli/cores.c cli/options.c cli/program.c cli/records.c
               output/checkpoint.c output/claims.c output/damage.c output/diagnosis.c
               output/display.c output/excerpt.c output/html.c output/jws.c output/output.c
               output/overwrite.c output/page.c output/provenance.c output/receipt.c output/report.c
               output/result.c output/shading.c output/signing_key.c)
set_target_properties(philomark_cli PROPERTIES OUTPUT_NAME philomark)
target_link_libraries(philomark_cli PRIVATE philomark_input philomark_serve philomark_text_static
                      OpenSSL::Crypto PkgConfig::zlib)
