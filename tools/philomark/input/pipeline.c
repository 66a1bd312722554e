/*
 * Every thread does the same: it cuts the next batch, works on it, and, if the oldest job is then
 * finished, delivers. A ring of jobs bounds how far the fast can run ahead of the slow.
 */
#include "input/pipeline.h"

#include "base/error.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    JOBS_PER_THREAD = 4,
    STACK_BYTES = 1 << 20,
    MAX_BYTES_IN_FLIGHT = 128 << 20 /* Past this no batch is cut, so huge records take turns. */
};

typedef struct slot {
    pm_job job;
    size_t bytes;
    bool finished;
} slot;

typedef struct pipeline {
    const pm_scan *scan;
    pm_corpus *corpus;
    slot *ring;
    size_t ring_size;
    pthread_t *threads;

    pthread_mutex_t lock; /* Guards all that follows, and each slot's `finished`. */
    pthread_cond_t changed;
    size_t n_started;
    uint64_t n_cut;
    uint64_t n_delivered;
    size_t bytes_in_flight;
    bool cutting;
    bool delivering;
    bool ended;
    pm_status status;
    pm_error error;
} pipeline;

static void *run_thread(void *argument);

static void end_scan(pipeline *line, pm_status status, const pm_error *error)
{
    line->ended = true;
    if (status != PM_OK && line->status == PM_OK) {
        line->status = status;
        line->error = *error;
    }
}

/* A thread that the system refuses is not missed: the others do its share. */
static void start_thread(pipeline *line)
{
    pthread_attr_t attributes;
    if (line->n_started + 1 >= line->scan->n_threads || pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&line->threads[line->n_started], &attributes, run_thread, line) == 0)
        line->n_started++;
    pthread_attr_destroy(&attributes);
}

static bool may_cut(const pipeline *line)
{
    return !line->cutting && line->n_cut - line->n_delivered < line->ring_size &&
           line->bytes_in_flight < MAX_BYTES_IN_FLIGHT;
}

/* Returns the next job, or NULL at the end. Called with the lock, which it lets go of to read. */
static slot *cut_job(pipeline *line)
{
    while (!line->ended && !may_cut(line))
        pthread_cond_wait(&line->changed, &line->lock);
    if (line->ended)
        return NULL;

    slot *next = &line->ring[line->n_cut % line->ring_size];
    pm_error error;
    line->cutting = true;
    pthread_mutex_unlock(&line->lock);
    const pm_status status = pm_corpus_read(line->corpus, next->job.batch, UINT64_MAX, &error);
    pthread_mutex_lock(&line->lock);
    line->cutting = false;
    pthread_cond_broadcast(&line->changed);

    if (status != PM_OK || pm_batch_count(next->job.batch) == 0)
        end_scan(line, status, &error);
    if (line->ended)
        return NULL;
    next->bytes = pm_batch_bytes(next->job.batch).size;
    line->bytes_in_flight += next->bytes;
    line->n_cut++;
    start_thread(line);
    return next;
}

static pm_status deliver_job(const pm_scan *scan, pm_job *job, pm_error *error)
{
    if (job->output.failed || job->notes.failed)
        return PM_FAIL(error, PM_ERR_MEMORY, "out of memory while collecting results");
    PM_TRY(scan->deliver(scan->user, job, error));
    pm_batch_clear(job->batch);
    pm_buffer_clear(&job->output);
    pm_buffer_clear(&job->notes);
    return PM_OK;
}

/* Called with the lock, which it lets go of to write. */
static void deliver_finished_jobs(pipeline *line)
{
    while (!line->delivering && line->status == PM_OK) {
        slot *oldest = &line->ring[line->n_delivered % line->ring_size];
        if (!oldest->finished)
            return;
        pm_error error;
        line->delivering = true;
        pthread_mutex_unlock(&line->lock);
        const pm_status status = deliver_job(line->scan, &oldest->job, &error);
        pthread_mutex_lock(&line->lock);
        line->delivering = false;

        oldest->finished = false;
        line->bytes_in_flight -= oldest->bytes;
        line->n_delivered++;
        if (status != PM_OK)
            end_scan(line, status, &error);
        pthread_cond_broadcast(&line->changed);
    }
}

static pm_status serve(pipeline *line, pm_error *error)
{
    const pm_scan *scan = line->scan;
    void *worker;
    PM_TRY(scan->create_worker(scan->user, &worker, error));
    pthread_mutex_lock(&line->lock);
    for (slot *mine; (mine = cut_job(line));) {
        pthread_mutex_unlock(&line->lock);
        scan->work(scan->user, worker, &mine->job);
        pthread_mutex_lock(&line->lock);
        mine->finished = true;
        deliver_finished_jobs(line);
    }
    pthread_mutex_unlock(&line->lock);
    scan->destroy_worker(worker);
    return PM_OK;
}

static void *run_thread(void *argument)
{
    serve(argument, NULL);
    return NULL;
}

static pm_status run_pipeline(pipeline *line, pm_error *error)
{
    bool ready = line->ring && line->threads;
    for (size_t i = 0; ready && i < line->ring_size; i++) {
        line->ring[i].job.batch = pm_batch_create();
        ready = line->ring[i].job.batch != NULL;
    }
    if (!ready)
        return PM_FAIL(error, PM_ERR_MEMORY, "out of memory while starting the scan");

    PM_TRY(serve(line, error));
    for (size_t i = 0; i < line->n_started; i++) /* None is started once the scan has ended. */
        pthread_join(line->threads[i], NULL);
    return line->status == PM_OK ? PM_OK : PM_FAIL(error, line->status, "%s", line->error.message);
}

pm_status pm_scan_run(const pm_scan *scan, pm_corpus *corpus, pm_error *error)
{
    pipeline line = {.scan = scan,
                     .corpus = corpus,
                     .ring_size = scan->n_threads > 1 ? scan->n_threads * JOBS_PER_THREAD : 1,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    line.ring = calloc(line.ring_size, sizeof *line.ring);
    line.threads = calloc(scan->n_threads, sizeof *line.threads);
    const pm_status status = run_pipeline(&line, error);

    for (size_t i = 0; line.ring && i < line.ring_size; i++) {
        pm_batch_destroy(line.ring[i].job.batch);
        pm_buffer_free(&line.ring[i].job.output);
        pm_buffer_free(&line.ring[i].job.notes);
    }
    free(line.ring);
    free(line.threads);
    pthread_cond_destroy(&line.changed);
    pthread_mutex_destroy(&line.lock);
    return status;
}
