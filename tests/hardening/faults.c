#include "faults.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LIVE = 1 << 16 };

/* Each Criterion test is a process, and only its main thread allocates. */
static struct {
    bool armed;
    size_t count; /* Allocations so far. */
    size_t first_failure, last_failure;
    size_t num_live;
    void *live[MAX_LIVE];
} heap;

static bool fails(void)
{
    if (!heap.armed)
        return false;
    heap.count++;
    if (heap.count < heap.first_failure || heap.count > heap.last_failure)
        return false;
    errno = ENOMEM;
    return true;
}

static void *track(void *block)
{
    if (heap.armed && block) {
        if (heap.num_live == MAX_LIVE)
            abort();
        heap.live[heap.num_live++] = block;
    }
    return block;
}

static void untrack(const void *block)
{
    for (size_t i = heap.num_live; i-- > 0;) {
        if (heap.live[i] == block) {
            heap.live[i] = heap.live[--heap.num_live];
            return;
        }
    }
}

/* Declares both of the names that the linker's --wrap gives a function, and begins our version. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
    return fails() ? NULL : track(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return fails() ? NULL : track(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return fails() ? NULL : track(__real_aligned_alloc(alignment, size));
}

WRAP(char *, strdup, const char *string)
{
    return fails() ? NULL : track(__real_strdup(string));
}

WRAP(char *, strndup, const char *string, size_t size)
{
    return fails() ? NULL : track(__real_strndup(string, size));
}

WRAP(void *, realloc, void *block, size_t size)
{
    if (fails())
        return NULL;
    untrack(block);
    return track(__real_realloc(block, size));
}

WRAP(void, free, void *block)
{
    untrack(block);
    __real_free(block);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*start)(void *), void *argument)
{
    return fails() ? EAGAIN : __real_pthread_create(thread, attributes, start, argument);
}

static const char *run_once(fault_scenario *scenario, size_t first, size_t last, double expected)
{
    static char fault[1024];
    double outcome = 0;
    pm_error error = {""};
    heap.count = heap.num_live = 0;
    heap.first_failure = first;
    heap.last_failure = last;
    heap.armed = true;
    const pm_status status = scenario(&outcome, &error);
    heap.armed = false;

    const char *problem = NULL;
    if (heap.num_live > 0)
        problem = "leaked";
    else if (status == PM_OK && outcome != expected)
        problem = "changed the outcome";
    else if (status != PM_OK && (status != PM_ERR_MEMORY || !error.message[0]))
        problem = "was not reported as a lack of memory";
    if (problem)
        snprintf(fault, sizeof fault, "failing allocation %zu%s %s: status %d, \"%s\"", first,
                 last > first ? " and all after it" : "", problem, status, error.message);
    return problem ? fault : NULL;
}

const char *fail_each_allocation(fault_scenario *scenario)
{
    static pm_error error;
    double expected = 0;
    if (scenario(&expected, &error) != PM_OK)
        return error.message;

    const char *fault = run_once(scenario, SIZE_MAX, SIZE_MAX, expected);
    const size_t total = heap.count;
    if (total == 0)
        return "the scenario allocates nothing";
    for (size_t turn = 1; turn <= total && !fault; turn++) {
        fault = run_once(scenario, turn, turn, expected);
        fault = fault ? fault : run_once(scenario, turn, SIZE_MAX, expected);
    }
    return fault;
}
