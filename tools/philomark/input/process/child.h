/* A program that we talk to over its standard input and output, and that never outlives us. */
#ifndef PM_INPUT_PROCESS_CHILD_H
#define PM_INPUT_PROCESS_CHILD_H

#include <sys/types.h>

/* Starts zeroed. */
typedef struct pm_child {
    pid_t id; /* 0 unless it has been started. */
    int socket;
    int lifeline; /* When this closes, however we end, the kernel kills the child. */
} pm_child;

/*
 * Runs the program at the absolute path words[0] in the root folder, with `added` put in its
 * environment and standard error dropped. Both lists end in NULL. Returns 0 or an errno value. A
 * program that cannot be run just ends.
 */
int pm_child_start(pm_child *child, const char *const *words, const char *const *added);

/* Kills it, with all that it started. Returns its status, as waitpid gives it. */
int pm_child_stop(pm_child *child);

#endif
