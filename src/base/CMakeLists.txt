# Each shared library gets a hidden copy of these. Of the static ones, only libphilomark holds them.
add_library(philomark_base OBJECT bytes.c cpu.c files.c gguf.c json.c json_write.c
            tokenizer_files.c utf8.c)
target_link_libraries(philomark_base PUBLIC OpenSSL::Crypto m)

target_sources(philomark_host PRIVATE status.c)
