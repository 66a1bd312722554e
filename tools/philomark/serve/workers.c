#include "serve/workers.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

typedef struct worker {
    pm_workers *pool;
    pthread_t thread;
} worker;

struct pm_workers {
    pthread_mutex_t lock; /* Guards `waiting` and `stopping`. */
    pthread_cond_t changed;
    STAILQ_HEAD(, pm_task) waiting;
    bool stopping;
    size_t count;
    worker members[];
};

/* Waits for a task. NULL means that there will be no more. */
static pm_task *take(pm_workers *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (STAILQ_EMPTY(&pool->waiting) && !pool->stopping)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pm_task *first = STAILQ_FIRST(&pool->waiting);
    if (first)
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
    pthread_mutex_unlock(&pool->lock);
    return first;
}

static void *work(void *argument)
{
    const worker *self = argument;
    for (pm_task *next; (next = take(self->pool));)
        next->run(next, (size_t)(self - self->pool->members));
    return NULL;
}

pm_workers *pm_workers_start(size_t count)
{
    pm_workers *pool = calloc(1, sizeof *pool + count * sizeof pool->members[0]);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    STAILQ_INIT(&pool->waiting);
    for (; pool->count < count; pool->count++) {
        worker *member = &pool->members[pool->count];
        member->pool = pool;
        if (pthread_create(&member->thread, NULL, work, member) != 0) {
            pm_workers_stop(pool);
            return NULL;
        }
    }
    return pool;
}

void pm_workers_submit(pm_workers *pool, pm_task *next)
{
    pthread_mutex_lock(&pool->lock);
    STAILQ_INSERT_TAIL(&pool->waiting, next, link);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

void pm_workers_stop(pm_workers *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->changed);
    for (size_t i = 0; i < pool->count; i++)
        pthread_join(pool->members[i].thread, NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
