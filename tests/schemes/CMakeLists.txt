pm_add_test(schemes SOURCES green_list.c seam.c)
