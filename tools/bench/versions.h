/* The versions of the keyed function, as the suites that draw tokens time them. */
#ifndef PM_BENCH_VERSIONS_H
#define PM_BENCH_VERSIONS_H

#include <philomark/config.h>

typedef enum version { VERSION_1, VERSION_2, VERSIONS } version;

/* What ends the name of a work that is done under this version. */
const char *version_suffix(version keyed);

/* Its key is fixed, so that every run does the same work. */
pm_config *version_config(version keyed, int opening_nats);

#endif
