pm_require(zlib zlib zlib1g-dev)
pm_require(zstd libzstd libzstd-dev)

add_library(philomark_input STATIC
            batch.c chat.c corpus.c csv.c cutter.c format.c inputs.c pipeline.c record.c stream.c)
target_include_directories(philomark_input PUBLIC ..)
target_link_libraries(philomark_input
                      PUBLIC philomark_static Threads::Threads m
                      PRIVATE PkgConfig::zlib PkgConfig::zstd)
