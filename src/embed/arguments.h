/* Checking what the host can see of a call's arguments, and filling in their defaults. */
#ifndef PM_EMBED_ARGUMENTS_H
#define PM_EMBED_ARGUMENTS_H

#include "sampling/params.h"

#include <philomark/sampler.h>

pm_status pm_check_range(const char *name, int64_t value, int64_t low, int64_t high,
                         pm_error *error);

/* Replaces 0 by `fallback`, and then checks the range from 1 to `high`. */
pm_status pm_complete_count(const char *name, int32_t *count, int32_t fallback, int32_t high,
                            pm_error *error);

/* Replaces 0 by `width`, and refuses a stride that is narrower or could overflow an offset. */
pm_status pm_complete_stride(const char *name, int64_t *stride, int64_t width, pm_error *error);

/* Replaces each PM_FROM_CONFIG by its default. The result is not yet checked. */
pm_sampling_params pm_sampling_of(const pm_request *request, const pm_sampling_params *defaults);

pm_status pm_check_given(const char *name, const void *pointer, pm_error *error);
pm_status pm_check_int_type(const char *name, pm_int_type type, pm_error *error);
pm_status pm_check_logit_type(pm_logit_type type, pm_error *error);
pm_status pm_check_history(const pm_history *history, pm_error *error);
pm_status pm_check_offsets(const int32_t *offsets, const int32_t *requests, pm_error *error);
pm_status pm_check_workspace(const void *workspace, size_t size, size_t needed, pm_error *error);

/* Replaces PM_BACKEND_AUTO by what it stands for, and checks that the result can run. */
pm_status pm_backend_resolve(pm_backend *backend, pm_error *error);

/* The members with which every stateless call begins. */
pm_status pm_complete_batch(pm_backend *backend, int32_t rows, int32_t *num_requests,
                            pm_error *error);

pm_status pm_complete_contexts(pm_contexts *contexts, int32_t width, pm_error *error);

/* Gathers the statuses of a batch on the CPU, in any order. The error names the lowest row. */
typedef struct pm_outcome {
    pm_row_status *statuses; /* may be NULL */
    pm_error *error;
    pm_status status;
    int32_t failed_row;
} pm_outcome;

void pm_outcome_add(pm_outcome *outcome, int32_t row, pm_row_status status);

#endif
