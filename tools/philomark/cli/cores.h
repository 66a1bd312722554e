/* How many cores this process may keep busy. */
#ifndef PM_CLI_CORES_H
#define PM_CLI_CORES_H

#include <stddef.h>

/* Those that it may run on, or fewer if a container's quota says so. At least 1. */
size_t pm_usable_cores(void);

/*
 * The tightest CPU quota of a process, in cores rounded up, or SIZE_MAX. `groups` is its file
 * /proc/PID/cgroup, and `root` is where control groups of either version are mounted.
 */
size_t pm_cpu_quota(const char *groups, const char *root);

#endif
