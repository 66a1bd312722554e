/* The pipeline delivers in order and stops at a failure. A plain program, so TSan can run it. */
#include "input/pipeline.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { N_RECORDS = 60000 };

typedef struct receiver {
    uint64_t next;    /* The number that the next record must hold. */
    uint64_t fail_at; /* Delivery fails on reaching this one. */
} receiver;

static pm_status create_worker(const void *user, void **worker, pm_error *error)
{
    (void)user;
    *worker = calloc(1, sizeof(unsigned));
    return pm_allocated(*worker, error);
}

static void copy_ids(const void *user, void *worker, pm_job *job)
{
    (void)user;
    unsigned *n_jobs = worker;
    if (++*n_jobs % 5 == 0) /* Lets the others overtake. */
        usleep(2000);
    for (const pm_record *record; (record = pm_batch_next(&job->batch));)
        pm_buffer_append(&job->output, record->tokens, record->n_tokens * sizeof *record->tokens);
}

static pm_status check_order(void *user, const pm_job *job, pm_error *error)
{
    receiver *state = user;
    const int32_t *ids = (const int32_t *)job->output.data;
    for (size_t i = 0; i < job->output.size / sizeof *ids; i++, state->next++) {
        if (state->next == state->fail_at)
            return PM_FAIL(error, PM_ERR_IO, "planned");
        if ((uint64_t)ids[i] != state->next)
            return PM_FAIL(error, PM_ERR_STATE, "out of order at %" PRIu64, state->next);
    }
    return PM_OK;
}

static bool scan_ends_as_planned(const char *path, size_t n_threads, uint64_t fail_at)
{
    receiver state = {.fail_at = fail_at};
    const pm_pipeline pipeline = {n_threads, &state, create_worker, free, copy_ids, check_order};
    const pm_corpus_options options = PM_CORPUS_OPTIONS_INIT;
    pm_corpus *corpus;
    pm_error error = {""};
    pm_status status = pm_corpus_open(&path, 1, &options, &corpus, &error);
    if (status == PM_OK)
        status = pm_pipeline_run(&pipeline, corpus, &error);
    pm_corpus_close(corpus);

    if (state.next == fail_at && status == (fail_at < N_RECORDS ? PM_ERR_IO : PM_OK))
        return true;
    fprintf(stderr, "%zu threads: %" PRIu64 " of %" PRIu64 " records, status %d: %s\n", n_threads,
            state.next, fail_at, status, error.message);
    return false;
}

int main(void)
{
    char path[] = "scan-XXXXXX";
    const int descriptor = mkstemp(path);
    for (int i = 0; i < N_RECORDS; i++)
        dprintf(descriptor, "{\"token_ids\": [%d]}\n", i);
    close(descriptor);

    bool passed = true;
    for (size_t n_threads = 1; n_threads <= 8; n_threads *= 2) {
        passed &= scan_ends_as_planned(path, n_threads, N_RECORDS);
        passed &= scan_ends_as_planned(path, n_threads, N_RECORDS / 3);
    }
    unlink(path);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
