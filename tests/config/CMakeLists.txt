pm_add_test(config SOURCES config.c keys.c version2.c)
