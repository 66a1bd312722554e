/* CPU quotas, read from folders that are laid out as control groups are. */
#define _GNU_SOURCE /* For nftw and sched_setaffinity. */
#include "cli/cores.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char root[] = "groups-XXXXXX";

static void make_root(void)
{
    cr_assert_not_null(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH);
}

TestSuite(quota, .init = make_root, .fini = remove_root);

static void put(const char *name, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static size_t quota_in(const char *groups)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/groups", root);
    put("groups", groups);
    return pm_cpu_quota(path, root);
}

Test(quota, version_2_takes_the_tightest_of_a_group_and_those_above_it)
{
    put("pods/cpu.max", "250000 100000\n");
    put("pods/free/cpu.max", "max 100000\n");
    put("pods/wide/cpu.max", "800000 100000\n");
    put("pods/half/cpu.max", "50000 100000\n");
    cr_assert_eq(quota_in("0::/pods/free\n"), 3);
    cr_assert_eq(quota_in("0::/pods/wide\n"), 3);
    cr_assert_eq(quota_in("0::/pods/half\n"), 1);
    cr_assert_eq(quota_in("0::/\n"), SIZE_MAX);
    put("cpu.max", "200000 100000\n");
    cr_assert_eq(quota_in("0::/\n"), 2);
}

Test(quota, version_1_goes_by_the_cpu_controller)
{
    put("cpu/cpu.cfs_quota_us", "-1\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    put("cpu/job/cpu.cfs_quota_us", "200000\n");
    put("cpu/job/cpu.cfs_period_us", "50000\n");
    cr_assert_eq(quota_in("3:cpuset:/\n2:cpuacct,cpu:/job\n0::/\n"), 4);
    cr_assert_eq(quota_in("3:cpuset:/job\n2:cpu,cpuacct:/\n"), SIZE_MAX);
}

Test(quota, a_container_may_have_its_group_mounted_as_the_root)
{
    put("cpu/cpu.cfs_quota_us", "150000\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    cr_assert_eq(quota_in("2:cpu,cpuacct:/docker/3f2a\n"), 2);
}

Test(quota, what_cannot_be_read_sets_no_limit)
{
    put("cpu.max", "100000 0\n");
    cr_assert_eq(quota_in("nonsense\n1:\n0::/\n"), SIZE_MAX);
    cr_assert_eq(pm_cpu_quota("absent", root), SIZE_MAX);
}

Test(quota, affinity_limits_the_cores_too)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    cr_assert_eq(pm_usable_cores(), 1);
}
