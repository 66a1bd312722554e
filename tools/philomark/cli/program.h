/* What can be known of a program without running it. */
#ifndef PM_CLI_PROGRAM_H
#define PM_CLI_PROGRAM_H

#include "base/bytes.h"

#include <philomark/status.h>

#include <limits.h>

typedef struct pm_program {
    char path[PATH_MAX];
    char loader[PATH_MAX]; /* Empty for a script, and for a program that is linked statically. */
    bool is_script;
    bool gains_privileges; /* The loader then ignores LD_PRELOAD. */
} pm_program;

/* Finds a program as a shell would, and reads its header. */
pm_status pm_program_find(const char *name, pm_program *program, pm_error *error);

/* Has its loader list the libraries that it would start with, in this environment, as ldd does. */
pm_status pm_program_libraries(const pm_program *program, pm_buffer *listing, pm_error *error);

#endif
