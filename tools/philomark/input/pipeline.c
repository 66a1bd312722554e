/*
 * Every thread does the same: it reads the next batch, works on it, and, if the oldest job is then
 * finished, delivers. A ring of jobs bounds how far the fast can run ahead of the slow.
 */
#include "input/pipeline.h"

#include "base/error.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

enum { JOBS_PER_THREAD = 4, STACK_BYTES = 1 << 20 };

/*
 * Work on a text takes about a dozen times its size. So past a budget no batch is read, and huge
 * records take turns. Only on very many threads does the budget grow, to keep them fed.
 */
enum { BUDGET_BYTES = 24 << 20, LEAST_SHARE_BYTES = 512 << 10 };

typedef struct ring_entry {
    pm_job job;
    size_t bytes;
    bool finished;
} ring_entry;

typedef struct run_state {
    const pm_pipeline *pipeline;
    pm_corpus *corpus;
    ring_entry *ring;
    size_t ring_size;
    size_t budget;
    pthread_t *threads;

    pthread_mutex_t lock; /* Guards all that follows, and each entry's `finished`. */
    pthread_cond_t changed;
    size_t n_started;
    uint64_t n_read;
    uint64_t n_delivered;
    size_t bytes_in_flight;
    bool reading;
    bool delivering;
    bool ended;
    pm_status status;
    pm_error error;
} run_state;

static void *run_thread(void *argument);

static void end_run(run_state *run, pm_status status, const pm_error *error)
{
    run->ended = true;
    if (status != PM_OK && run->status == PM_OK) {
        run->status = status;
        run->error = *error;
    }
}

/* If the system refuses a thread, the others do its share. */
static void start_thread(run_state *run)
{
    pthread_attr_t attributes;
    if (run->n_started + 1 >= run->pipeline->n_threads || pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&run->threads[run->n_started], &attributes, run_thread, run) == 0)
        run->n_started++;
    pthread_attr_destroy(&attributes);
}

static bool may_read(const run_state *run)
{
    return !run->reading && run->n_read - run->n_delivered < run->ring_size &&
           run->bytes_in_flight < run->budget;
}

/* Returns the next job, or NULL at the end. Called with the lock, which it lets go of to read. */
static ring_entry *read_job(run_state *run)
{
    while (!run->ended && !may_read(run))
        pthread_cond_wait(&run->changed, &run->lock);
    if (run->ended)
        return NULL;

    ring_entry *next = &run->ring[run->n_read % run->ring_size];
    pm_error error;
    run->reading = true;
    pthread_mutex_unlock(&run->lock);
    const pm_status status = pm_corpus_read(run->corpus, &next->job.batch, UINT64_MAX, &error);
    pthread_mutex_lock(&run->lock);
    run->reading = false;
    pthread_cond_broadcast(&run->changed);

    if (status != PM_OK || next->job.batch.records.count == 0)
        end_run(run, status, &error);
    if (run->ended)
        return NULL;
    next->bytes = next->job.batch.bytes.size;
    run->bytes_in_flight += next->bytes;
    next->job.number = run->n_read++;
    start_thread(run);
    return next;
}

static void free_job(pm_job *job)
{
    pm_batch_free(&job->batch);
    pm_buffer_free(&job->output);
    pm_buffer_free(&job->counts);
    *job = (pm_job){0};
}

static pm_status deliver_job(const run_state *run, pm_job *job, pm_error *error)
{
    if (job->output.failed || job->counts.failed)
        return pm_fail_memory(error);
    pm_corpus_announce(run->corpus, &job->batch);
    PM_TRY(run->pipeline->deliver(run->pipeline->user, job, error));
    if (job->batch.bytes.size > run->budget / run->ring_size + LEAST_SHARE_BYTES)
        free_job(job);
    pm_batch_clear(&job->batch);
    pm_buffer_clear(&job->output);
    pm_buffer_clear(&job->counts);
    return PM_OK;
}

/* Called with the lock, which it lets go of to write. */
static void deliver_finished_jobs(run_state *run)
{
    while (!run->delivering && run->status == PM_OK) {
        ring_entry *oldest = &run->ring[run->n_delivered % run->ring_size];
        if (!oldest->finished)
            return;
        pm_error error;
        run->delivering = true;
        pthread_mutex_unlock(&run->lock);
        const pm_status status = deliver_job(run, &oldest->job, &error);
        pthread_mutex_lock(&run->lock);
        run->delivering = false;

        oldest->finished = false;
        run->bytes_in_flight -= oldest->bytes;
        run->n_delivered++;
        if (status != PM_OK)
            end_run(run, status, &error);
        pthread_cond_broadcast(&run->changed);
    }
}

/* A worker keeps the memory of its biggest job, so one that passed its share is replaced. */
static void keep_within_share(const run_state *run, void **worker, size_t bytes)
{
    const pm_pipeline *pipeline = run->pipeline;
    void *fresh;
    if (bytes > run->budget / pipeline->n_threads &&
        pipeline->create_worker(pipeline->user, &fresh, NULL) == PM_OK) {
        pipeline->destroy_worker(*worker);
        *worker = fresh;
        malloc_trim(0); /* Or each thread's heap would keep it instead. */
    }
}

static pm_status work_until_done(run_state *run, pm_error *error)
{
    const pm_pipeline *pipeline = run->pipeline;
    void *worker;
    PM_TRY(pipeline->create_worker(pipeline->user, &worker, error));
    pthread_mutex_lock(&run->lock);
    for (ring_entry *mine; (mine = read_job(run));) {
        pthread_mutex_unlock(&run->lock);
        pipeline->work(pipeline->user, worker, &mine->job);
        keep_within_share(run, &worker, mine->bytes);
        pthread_mutex_lock(&run->lock);
        mine->finished = true;
        deliver_finished_jobs(run);
    }
    pthread_mutex_unlock(&run->lock);
    pipeline->destroy_worker(worker);
    return PM_OK;
}

static void *run_thread(void *argument)
{
    work_until_done(argument, NULL);
    return NULL;
}

static pm_status run_jobs(run_state *run, pm_error *error)
{
    PM_TRY(pm_allocated(run->ring && run->threads, error));
    PM_TRY(work_until_done(run, error));
    for (size_t i = 0; i < run->n_started; i++) /* None is started once the run has ended. */
        pthread_join(run->threads[i], NULL);
    /* The last batch has no records and is not delivered, but a choice may be why it has none. */
    pm_corpus_announce(run->corpus, &run->ring[run->n_read % run->ring_size].job.batch);
    return run->status == PM_OK ? PM_OK : PM_FAIL(error, run->status, "%s", run->error.message);
}

pm_status pm_pipeline_run(const pm_pipeline *pipeline, pm_corpus *corpus, pm_error *error)
{
    const size_t n_threads = PM_MAX(pipeline->n_threads, 1);
    run_state run = {.pipeline = pipeline,
                     .corpus = corpus,
                     .ring_size = n_threads > 1 ? n_threads * JOBS_PER_THREAD : 1,
                     .budget = PM_MAX(BUDGET_BYTES, n_threads * LEAST_SHARE_BYTES),
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
    run.ring = calloc(run.ring_size, sizeof *run.ring);
    run.threads = calloc(n_threads, sizeof *run.threads);
    const pm_status status = run_jobs(&run, error);

    for (size_t i = 0; run.ring && i < run.ring_size; i++)
        free_job(&run.ring[i].job);
    free(run.ring);
    free(run.threads);
    pthread_cond_destroy(&run.changed);
    pthread_mutex_destroy(&run.lock);
    return status;
}
