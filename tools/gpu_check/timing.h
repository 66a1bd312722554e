/* Device time under graph replay, for each workload beside the floor and a sort-based top-p. */
#ifndef PM_GPU_CHECK_TIMING_H
#define PM_GPU_CHECK_TIMING_H

#include "trial.h"

typedef struct timing {
    const char *workload;
    int32_t rows, vocab_size;
    double ours, floor, sort; /* microseconds a call; `sort` is 0 where it was not run */
} timing;

/* Calls `record` with each result. A workload whose tokens are wrong fails the trial. */
void time_workloads(trial *t, void (*record)(void *user, const timing *result), void *user);

#endif
