/* Threads that take tasks from one queue, oldest first. */
#ifndef PM_SERVE_WORKERS_H
#define PM_SERVE_WORKERS_H

#include <stddef.h>
#include <sys/queue.h>

typedef struct pm_task {
    STAILQ_ENTRY(pm_task) link;
    void (*run)(struct pm_task *self, size_t worker); /* `worker` counts from 0. */
} pm_task;

typedef struct pm_workers pm_workers;

/* NULL if memory or threads ran out. */
pm_workers *pm_workers_start(size_t count);

/* The task must live until it has run. */
void pm_workers_submit(pm_workers *pool, pm_task *next);

/* Finishes the tasks that wait, then frees the pool, which may be NULL. */
void pm_workers_stop(pm_workers *pool);

#endif
