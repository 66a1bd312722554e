add_subdirectory(philomark)
add_subdirectory(preload)
add_subdirectory(gpu_check)
add_subdirectory(bench)
