# Its lists of schemes and keyed functions replace the library's, so it is a program of its own.
pm_add_test(schemes SOURCES green_list.c seam.c)

pm_add_test(other_marks SOURCES other_configs.c sglang.c synthid.c synthid_tail.c ../detect/texts.c)
