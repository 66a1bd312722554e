pm_add_test(core SOURCES philox.c)
