#include "embed/arguments.h"

#include "base/error.h"
#include "embed/rows.h"

#include <inttypes.h>

/* Times PM_MAX_BATCH rows of 8-byte elements, this still fits in 63 bits. */
#define MAX_STRIDE (INT64_C(1) << 40)

pm_status pm_check_range(const char *name, int64_t value, int64_t low, int64_t high,
                         pm_error *error)
{
    if (value >= low && value <= high)
        return PM_OK;
    return PM_FAIL(error, PM_ERR_ARGUMENT,
                   "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name, value, low,
                   high);
}

pm_status pm_complete_count(const char *name, int32_t *count, int32_t fallback, int32_t high,
                            pm_error *error)
{
    if (*count == 0)
        *count = fallback;
    return pm_check_range(name, *count, 1, high, error);
}

pm_status pm_complete_stride(const char *name, int64_t *stride, int64_t width, pm_error *error)
{
    if (*stride == 0)
        *stride = width;
    return pm_check_range(name, *stride, width, MAX_STRIDE, error);
}

pm_sampling_params pm_sampling_of(const pm_request *request, const pm_sampling_params *defaults)
{
#define CHOSEN(name) .name = request->name == PM_FROM_CONFIG ? defaults->name : request->name
    return (pm_sampling_params){CHOSEN(temperature),
                                CHOSEN(top_k),
                                CHOSEN(top_p),
                                CHOSEN(min_p),
                                CHOSEN(repetition_penalty),
                                CHOSEN(frequency_penalty),
                                CHOSEN(presence_penalty)};
#undef CHOSEN
}

pm_status pm_check_given(const char *name, const void *pointer, pm_error *error)
{
    return pointer ? PM_OK : PM_FAIL(error, PM_ERR_ARGUMENT, "%s is NULL", name);
}

pm_status pm_check_int_type(const char *name, pm_int_type type, pm_error *error)
{
    return pm_check_range(name, type, PM_INT32, PM_INT64, error);
}

pm_status pm_check_logit_type(pm_logit_type type, pm_error *error)
{
    return pm_check_range("logit_type", type, PM_FLOAT32, PM_PROBABILITIES, error);
}

pm_status pm_check_history(const pm_history *history, pm_error *error)
{
    PM_TRY(pm_check_given("history.tokens", history->tokens, error));
    PM_TRY(pm_check_given("history.prompt_lengths", history->prompt_lengths, error));
    PM_TRY(pm_check_given("history.total_lengths", history->total_lengths, error));
    PM_TRY(pm_check_range("history.stride", history->stride, 1, MAX_STRIDE, error));
    PM_TRY(pm_check_range("history.reserved", history->reserved, 0, 0, error));
    return pm_check_int_type("history.type", history->type, error);
}

pm_status pm_check_offsets(const int32_t *offsets, const int32_t *requests, pm_error *error)
{
    if (offsets && !requests)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "offsets need requests, to tell whose each row is");
    return PM_OK;
}

pm_status pm_check_workspace(const void *workspace, size_t size, size_t needed, pm_error *error)
{
    if (needed == 0 || (workspace && size >= needed))
        return PM_OK;
    return PM_FAIL(error, PM_ERR_ARGUMENT, "the workspace has %zu bytes, but this call needs %zu",
                   workspace ? size : 0, needed);
}

pm_status pm_complete_batch(pm_backend *backend, int32_t rows, int32_t *num_requests,
                            pm_error *error)
{
    PM_TRY(pm_check_range("rows", rows, 0, PM_MAX_BATCH, error));
    PM_TRY(pm_complete_count("num_requests", num_requests, PM_MAX(rows, 1), PM_MAX_BATCH, error));
    return pm_backend_resolve(backend, error);
}

pm_status pm_complete_contexts(pm_contexts *contexts, int32_t width, pm_error *error)
{
    PM_TRY(pm_check_int_type("contexts.type", contexts->type, error));
    PM_TRY(pm_check_range("contexts.reserved", contexts->reserved, 0, 0, error));
    return pm_complete_stride("contexts.stride", &contexts->stride, width, error);
}

const char *pm_row_status_string(pm_row_status status)
{
    switch (status) {
    case PM_ROW_OK: return "ok";
    case PM_ROW_PADDING: return "padding";
    case PM_ROW_NOTHING_TO_DRAW: return "nothing to draw: every logit is NaN or -inf";
    case PM_ROW_BAD_SETTING: return "a setting, length, count, request or slot is out of range";
    case PM_ROW_BAD_TOKEN: return "a token id is negative or past the vocabulary";
    case PM_ROW_NOT_STARTED: return "the slot is not started";
    case PM_ROW_DUPLICATE_SLOT: return "duplicate slot: an earlier row names it too";
    case PM_ROW_FULL: return "the slot is full: it holds max_length tokens";
    case PM_ROW_FINISHED: return "the slot has finished, at a stop token or at max_tokens";
    default: return "unknown row status";
    }
}

void pm_outcome_add(pm_outcome *outcome, int32_t row, pm_row_status status)
{
    if (outcome->statuses)
        outcome->statuses[row] = status;
    if (!pm_row_failed(status) || (outcome->status != PM_OK && outcome->failed_row < row))
        return;
    outcome->failed_row = row;
    outcome->status =
        PM_FAIL(outcome->error, PM_ERR_ROW, "row %d: %s", row, pm_row_status_string(status));
}
