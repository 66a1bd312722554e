add_subdirectory(corpus)
add_subdirectory(report)
add_subdirectory(serve)
add_subdirectory(cli)
