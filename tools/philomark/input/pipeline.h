/* Working through a corpus on several threads, with results in input order. */
#ifndef PM_INPUT_PIPELINE_H
#define PM_INPUT_PIPELINE_H

#include "input/batch.h"

/* One batch on its way. The buffers are empty when work on it begins. */
typedef struct pm_job {
    uint64_t number; /* From 0, in input order. */
    pm_batch batch;
    pm_buffer output; /* What `work` has for the user. */
    pm_buffer counts; /* What it counted, in any form that `deliver` knows. */
} pm_job;

typedef struct pm_pipeline {
    size_t n_threads; /* At most; threads are started as batches turn up. */
    void *user;

    /* What one thread needs for its work. The calling thread's is made first. */
    pm_status (*create_worker)(const void *user, void **worker, pm_error *error);
    void (*destroy_worker)(void *worker);

    /* Runs on many jobs at once. */
    void (*work)(const void *user, void *worker, pm_job *job);

    /* Runs on one job at a time, in input order, on any thread. A failure ends the scan. */
    pm_status (*deliver)(void *user, const pm_job *job, pm_error *error);
} pm_pipeline;

/* Reads the rest of the corpus. A job whose buffers ran out of memory ends the scan. */
pm_status pm_pipeline_run(const pm_pipeline *pipeline, pm_corpus *corpus, pm_error *error);

#endif
