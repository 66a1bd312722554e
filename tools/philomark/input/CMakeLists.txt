pm_require(zlib zlib zlib1g-dev)
pm_require(zstd libzstd libzstd-dev)

# The Python package links this too.
add_library(philomark_record STATIC record.c record_texts.c record_tokens.c
            logs/arguments.c logs/log.c logs/members.c logs/shapes.c logs/stream.c logs/unread.c)
target_include_directories(philomark_record PUBLIC ..)
target_link_libraries(philomark_record PUBLIC philomark_static)

add_library(philomark_input STATIC
            batch.c converter.c corpus.c decoder.c decompressor.c digest.c document_kinds.c
            file_reader.c inputs.c joiner.c pipeline.c read_ahead.c record_splitter.c stored_file.c
            process/child.c process/python.c
            formats/choose.c formats/csv.c formats/csv_cells.c formats/csv_header.c
            formats/csv_likeness.c
            formats/json.c formats/json_shape.c formats/jsonl.c formats/lines.c
            formats/mail.c formats/sse.c formats/text.c formats/tsv_quotes.c
            logs/events.c logs/open_streams.c)
target_link_libraries(philomark_input
                      PUBLIC philomark_record OpenSSL::Crypto Threads::Threads m
                      PRIVATE PkgConfig::zlib PkgConfig::zstd)
