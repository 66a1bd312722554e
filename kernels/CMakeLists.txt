add_library(philomark_kernels OBJECT absent.c)
