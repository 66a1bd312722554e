# For the preloaded library and the Python package, which meet their llama.cpp only at run time.
add_library(philomark_llama OBJECT library.c marker.c)
target_link_libraries(philomark_llama PUBLIC ${CMAKE_DL_LIBS} m)
