pm_add_test(base SOURCES sized.c strings.c)
