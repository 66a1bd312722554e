#define _GNU_SOURCE /* For sched_getaffinity. */
#include "cli/cores.h"

#include "base/files.h"
#include "base/portable.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The first two numbers of a file. One that is absent, or "max", is 0. */
typedef struct number_pair {
    long long first, second;
} number_pair;

static number_pair read_numbers(const char *folder, const char *name)
{
    char path[PATH_MAX], *text, *rest;
    size_t size;
    number_pair numbers = {0};
    if (snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX &&
        pm_read_file(path, 4096, &text, &size) == 0) {
        numbers.first = strtoll(text, &rest, 10);
        numbers.second = strtoll(rest, NULL, 10);
        free(text);
    }
    return numbers;
}

static size_t quota_of_group(const char *folder)
{
    const number_pair max = read_numbers(folder, "cpu.max");
    const long long time = max.first ? max.first : read_numbers(folder, "cpu.cfs_quota_us").first;
    const long long period =
        max.first ? max.second : read_numbers(folder, "cpu.cfs_period_us").first;
    return time > 0 && period > 0 ? (size_t)((time - 1) / period + 1) : SIZE_MAX;
}

/*
 * The groups above this one bind it too. A container may have its own group mounted as the root, so
 * that the folders below it are absent.
 */
static size_t quota_along(const char *root, const char *hierarchy, const char *group)
{
    char folder[PATH_MAX];
    size_t quota = SIZE_MAX;
    if (snprintf(folder, sizeof folder, "%s%s%s/", root, hierarchy, group) >= PATH_MAX)
        return quota;
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        const size_t own = quota_of_group(folder);
        quota = PM_MIN(quota, own);
    }
    return quota;
}

/* A line is "0::/group" in version 2, and like "3:cpu,cpuacct:/group" in version 1. */
static size_t quota_of_line(char *line, const char *root)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    if (line && !controllers[0])
        return quota_along(root, "", line);
    for (const char *name; line && (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return quota_along(root, "/cpu", line);
    return SIZE_MAX;
}

size_t pm_cpu_quota(const char *groups, const char *root)
{
    char *text;
    size_t size, quota = SIZE_MAX;
    if (pm_read_file(groups, 64 << 10, &text, &size) != 0)
        return quota;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const size_t own = quota_of_line(line, root);
        quota = PM_MIN(quota, own);
    }
    free(text);
    return quota;
}

size_t pm_usable_cores(void)
{
    cpu_set_t allowed;
    const long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
    const size_t quota = pm_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return PM_MIN(quota, (size_t)PM_MAX(cores, 1));
}
