/* One check in progress: its random numbers, its tally, and what it found. */
#ifndef PM_GPU_CHECK_TRIAL_H
#define PM_GPU_CHECK_TRIAL_H

#include "base/portable.h"

#include <cuda_runtime_api.h>
#include <philomark/philomark.h>

enum { FULL_EFFORT = 100 };

typedef struct trial {
    const char *name;
    int effort; /* from 1: scales the number and the size of the cases */
    uint64_t random_state;
    int cases;
    pm_error error;    /* of the latest library call */
    char failure[256]; /* the first, or empty */
    char skipped[256]; /* what could not be tried here, or empty */
} trial;

/* Records a failure unless `condition` holds, and returns `condition`. */
__attribute__((format(printf, 3, 4))) bool expect(trial *t, bool condition, const char *format,
                                                  ...);

/* Counts one more case, unless `limit` have begun or one has failed. */
bool next_case(trial *t, int limit);

/* These end the program if the call failed: after a fault, a GPU can do nothing more. */
void require(const trial *t, pm_status status);
void require_cuda(const trial *t, cudaError_t result);
void *require_memory(size_t size);

uint64_t random_bits(trial *t);
int32_t random_between(trial *t, int32_t low, int32_t high); /* inclusive */
float random_unit(trial *t);
bool one_in(trial *t, int32_t odds);

#define RANDOM_CHOICE(t, array) ((array)[random_between(t, 0, (int32_t)PM_COUNT(array) - 1)])

/* A config from one line of YAML. */
__attribute__((format(printf, 2, 3))) pm_config *make_config(trial *t, const char *format, ...);

cudaStream_t make_stream(const trial *t);

/* Whatever is sent to `stream` between these two calls becomes a graph. */
void begin_capture(const trial *t, cudaStream_t stream);
cudaGraphExec_t end_capture(const trial *t, cudaStream_t stream);

#endif
