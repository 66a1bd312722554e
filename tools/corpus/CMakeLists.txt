pm_require(zlib zlib zlib1g-dev)
pm_require(zstd libzstd libzstd-dev)

add_library(philomark_corpus STATIC
            batch.c buffer.c chat.c corpus.c csv.c cutter.c format.c inputs.c json.c result.c scan.c
            stream.c unicode.c)
target_link_libraries(philomark_corpus
                      PUBLIC philomark_static Threads::Threads m
                      PRIVATE PkgConfig::zlib PkgConfig::zstd)
