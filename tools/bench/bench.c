#include "bench.h"

#include "base/json_write.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

bool bench_wants(const bench *run, const char *work)
{
    return !run->only || strstr(work, run->only);
}

static void print_json(const bench *run, const bench_result *result)
{
    pm_buffer line = {0};
    pm_json_writer json = {.out = &line, .style = PM_JSON_SPACED};
    pm_json_open(&json, NULL, '{');
    pm_json_put_string(&json, "work", result->work);
    pm_json_put_string(&json, "backend", pm_backend_name(run->backend));
    pm_json_put_string(&json, "unit", result->unit);
    pm_json_put_float(&json, "ours", (float)result->ours);
    pm_json_put_string(&json, "peer", result->peer);
    pm_json_put_float(&json, "peer_time", (float)result->peer_time);
    pm_json_put_float(&json, "ratio", (float)(result->peer_time / result->ours));
    if (result->floor > 0)
        pm_json_put_float(&json, "floor", (float)result->floor);
    pm_json_close(&json, '}');
    if (line.failed)
        bench_fail("out of memory");
    printf("%.*s\n", (int)line.size, line.data);
    pm_buffer_free(&line);
}

static void print_line(const bench *run, const bench_result *result)
{
    if (!run->last_unit || strcmp(run->last_unit, result->unit) != 0)
        printf("%s%-54s %9s %9s %9s %8s  %s\n", run->last_unit ? "\n" : "", result->unit,
               pm_backend_name(run->backend), "floor", "peer", "ratio", "the peer is");
    printf("%-54s %9.2f ", result->work, result->ours);
    if (result->floor > 0)
        printf("%9.2f ", result->floor);
    else
        printf("%9s ", "-");
    printf("%9.2f %8.2f  %s\n", result->peer_time, result->peer_time / result->ours, result->peer);
}

void bench_report(bench *run, const bench_result *result)
{
    (run->json ? print_json : print_line)(run, result);
    run->last_unit = result->unit;
    if (fflush(stdout) != 0)
        bench_fail("cannot write the report");
}

void bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("philomark-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void *bench_allocate(size_t count, size_t size)
{
    enum { CACHE_LINE = 64 };
    void *memory = aligned_alloc(CACHE_LINE, (count * size / CACHE_LINE + 1) * CACHE_LINE);
    if (!memory)
        bench_fail("out of memory");
    return memset(memory, 0, count * size);
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double bench_thread_clock(void)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

double bench_wall_clock(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}
