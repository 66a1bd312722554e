/* Threads that take tasks from the event loop, first come, first served. */
#ifndef PM_SERVE_WORKERS_H
#define PM_SERVE_WORKERS_H

#include <stddef.h>
#include <sys/queue.h>

typedef struct task {
    STAILQ_ENTRY(task) link;
    /* Runs on a worker. `worker` counts from 0, and picks state that no other thread touches. */
    void (*run)(struct task *task, size_t worker);
} task;

typedef struct workers workers;

/* Returns NULL if memory or threads ran out. */
workers *workers_start(size_t count);

/* `next` stays the caller's, and must live until it has run. */
void workers_submit(workers *pool, task *next);

/* Runs the tasks that are waiting, ends the threads and frees the pool. Accepts NULL. */
void workers_stop(workers *pool);

#endif
