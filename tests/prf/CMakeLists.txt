pm_add_test(prf SOURCES philox.c version2.c)
