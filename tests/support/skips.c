/* With PHILOMARK_NO_SKIPS set, a skipped test fails its program. */
#include <criterion/criterion.h>
#include <criterion/hooks.h>
#include <criterion/stats.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_forbidden_skip;

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* tests/conftest.py has the same rule for Python. */
static bool is_excused(const char *reason)
{
    const bool lacks_data =
        starts_with(reason, "needs ../shared") && access(PM_SOURCE_DIR "/../shared", F_OK) != 0;
    return lacks_data || starts_with(reason, "needs a GPU");
}

ReportHook(POST_TEST)(struct criterion_test_stats *result)
{
    const char *forbidden = getenv("PHILOMARK_NO_SKIPS");
    const char *reason = result->message ? result->message : "";
    if (result->test_status != CR_STATUS_SKIPPED || !forbidden || !*forbidden || is_excused(reason))
        return;
    fprintf(stderr, "%s: PHILOMARK_NO_SKIPS forbids this skip: %s\n", result->test->name, reason);
    has_forbidden_skip = true;
}

ReportHook(POST_ALL)(struct criterion_global_stats *results)
{
    (void)results;
    if (has_forbidden_skip)
        exit(EXIT_FAILURE);
}
