#include "embed/pool.h"

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct worker {
    pm_pool *pool;
    pthread_t thread;
} worker;

struct pm_pool {
    pid_t process; /* a forked child has the pool but not its threads, and works alone */
    pthread_mutex_t lock;
    pthread_cond_t work_came, workers_left;
    int32_t places; /* how many more workers the batch has use for */
    int32_t busy;
    bool closing;

    pm_row_job job;
    void *context;
    atomic_int rows_left;

    int32_t num_workers;
    worker workers[];
};

static void take_rows(pm_pool *pool, int32_t thread)
{
    for (int32_t row; (row = atomic_fetch_sub(&pool->rows_left, 1) - 1) >= 0;)
        pool->job(pool->context, thread, row);
}

static void *work(void *argument)
{
    worker *self = argument;
    pm_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->places == 0) {
            pthread_cond_wait(&pool->work_came, &pool->lock);
            continue;
        }
        pool->places--;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        take_rows(pool, (int32_t)(self - pool->workers) + 1);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->workers_left);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

pm_status pm_pool_create(int32_t threads, pm_pool **pool, pm_error *error)
{
    pm_pool *made = malloc(sizeof *made + (size_t)(threads - 1) * sizeof *made->workers);
    if (!made)
        return pm_fail_memory(error);
    *made = (pm_pool){.process = getpid(),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .work_came = PTHREAD_COND_INITIALIZER,
                      .workers_left = PTHREAD_COND_INITIALIZER};
    for (; made->num_workers < threads - 1; made->num_workers++) {
        worker *next = &made->workers[made->num_workers];
        next->pool = made;
        if (pthread_create(&next->thread, NULL, work, next) != 0) {
            pm_pool_destroy(made);
            return PM_FAIL(error, PM_ERR_MEMORY, "the system would not start %d threads", threads);
        }
    }
    *pool = made;
    return PM_OK;
}

void pm_pool_destroy(pm_pool *pool)
{
    if (pool && pool->process == getpid()) {
        pthread_mutex_lock(&pool->lock);
        pool->closing = true;
        pthread_cond_broadcast(&pool->work_came);
        pthread_mutex_unlock(&pool->lock);
        for (int32_t i = 0; i < pool->num_workers; i++)
            pthread_join(pool->workers[i].thread, NULL);
        pthread_cond_destroy(&pool->work_came);
        pthread_cond_destroy(&pool->workers_left);
        pthread_mutex_destroy(&pool->lock);
    }
    free(pool);
}

void pm_pool_run(pm_pool *pool, int32_t rows, pm_row_job job, void *context)
{
    if (rows == 1 || pool->num_workers == 0 || pool->process != getpid()) {
        for (int32_t row = rows - 1; row >= 0; row--)
            job(context, 0, row);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->job = job;
    pool->context = context;
    pool->rows_left = rows;
    pool->places = rows - 1;
    pthread_cond_broadcast(&pool->work_came);
    pthread_mutex_unlock(&pool->lock);

    take_rows(pool, 0);

    /* Workers that have not woken yet are not waited for. */
    pthread_mutex_lock(&pool->lock);
    pool->places = 0;
    while (pool->busy > 0)
        pthread_cond_wait(&pool->workers_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
