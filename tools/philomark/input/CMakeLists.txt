pm_require(zlib zlib zlib1g-dev)
pm_require(zstd libzstd libzstd-dev)

# The Python package links this too.
add_library(philomark_record STATIC chat.c record.c)
target_include_directories(philomark_record PUBLIC ..)
target_link_libraries(philomark_record PUBLIC philomark_static)

add_library(philomark_input STATIC
            batch.c corpus.c decoder.c decompressor.c file_reader.c inputs.c
            pipeline.c read_ahead.c
            formats/choose.c formats/csv.c formats/csv_cells.c formats/csv_header.c
            formats/json.c formats/json_shape.c formats/jsonl.c formats/lines.c formats/text.c)
target_link_libraries(philomark_input
                      PUBLIC philomark_record Threads::Threads m
                      PRIVATE PkgConfig::zlib PkgConfig::zstd)
