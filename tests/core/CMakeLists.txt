pm_add_test(core SOURCES philox.c)
pm_add_test(config SOURCES config.c keys.c)
