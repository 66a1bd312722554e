#include "embed/draft.h"

#include "base/error.h"
#include "base/sized.h"
#include "embed/arguments.h"
#include "embed/device.h"

/* Stands in `counts` until the budget has been applied. */
#define INACTIVE (-1)

pm_status pm_check_draft(const pm_draft_args *args, pm_error *error)
{
    PM_TRY(pm_check_range("max_ngram", args->max_ngram, 1, PM_MAX_NGRAM, error));
    PM_TRY(pm_check_range("max_draft", args->max_draft, 0, PM_MAX_DRAFT, error));
    PM_TRY(pm_check_range("budget", args->budget, 0, INT32_MAX, error));
    PM_TRY(pm_check_int_type("token_type", args->token_type, error));
    if (args->max_draft > 0)
        PM_TRY(pm_check_given("drafts", args->drafts, error));
    return pm_check_given("counts", args->counts, error);
}

int32_t pm_search_for_match(const pm_transcript *transcript, int32_t first, int32_t max_ngram)
{
    const int32_t longest = PM_MIN(max_ngram, pm_next_position(transcript));
    int32_t match = PM_NO_MATCH, match_length = 0;
    for (int32_t index = first; index < transcript->length && match_length < longest; index++) {
        const int32_t length = pm_match_length(transcript, index, max_ngram);
        if (length > match_length) {
            match = index;
            match_length = length;
        }
    }
    return match;
}

void pm_draft_write(const pm_draft_args *args, int32_t row, const pm_transcript *transcript,
                    int32_t match, int32_t cap)
{
    const int32_t count =
        match == PM_NO_MATCH ? 0 : PM_MIN(cap, pm_continuation_length(transcript, match));
    for (int32_t i = 0; i < count; i++)
        pm_int_put(args->drafts, args->token_type, row * args->max_draft + i,
                   pm_transcript_at(transcript, match + i));
    args->counts[row] = count;
}

void pm_draft_write_inactive(const pm_draft_args *args, int32_t row)
{
    args->counts[row] = INACTIVE;
}

void pm_draft_finish(const pm_draft_args *args)
{
    int32_t later_rows = 0;
    for (int32_t row = 0; row < args->rows; row++)
        later_rows += args->counts[row] != INACTIVE;

    int64_t taken = 0;
    for (int32_t row = 0; row < args->rows; row++) {
        int32_t count = 0;
        if (args->counts[row] != INACTIVE) {
            count = pm_draft_within_budget(args->counts[row], args->budget, taken, --later_rows);
            taken += PM_MAX(pm_row_prefill(args, row), 1) + count;
        }
        args->counts[row] = count;
        for (int32_t i = count; i < args->max_draft; i++)
            pm_int_put(args->drafts, args->token_type, row * args->max_draft + i, 0);
    }
}

/* ---- The stateless call ---- */

static pm_status complete_shape(pm_draft_args *args, const pm_draft_args *given, pm_error *error)
{
    PM_TRY(PM_READ_SIZED(pm_draft_args, args, given, error));
    return pm_complete_batch(&args->backend, args->rows, &args->num_requests, error);
}

static size_t workspace_for(const pm_draft_args *args)
{
    return args->backend == PM_BACKEND_CUDA ? pm_cuda_kernels(NULL)->draft_workspace(args) : 0;
}

pm_status pm_draft_workspace(const pm_draft_args *args, size_t *size, pm_error *error)
{
    pm_draft_args complete;
    PM_TRY(pm_check_given("size", size, error));
    PM_TRY(complete_shape(&complete, args, error));
    *size = workspace_for(&complete);
    return PM_OK;
}

static pm_row_status draft_row(const pm_draft_args *args, int32_t row)
{
    int32_t request;
    pm_transcript transcript;
    pm_row_status status = pm_row_request(args->requests, args->num_requests, row, &request);
    if (status == PM_ROW_OK)
        status = pm_request_transcript(&args->history, request, &transcript);
    if (status != PM_ROW_OK) {
        pm_draft_write_inactive(args, row);
        return status;
    }
    const int32_t cap = pm_draft_cap(args, row, PM_UNLIMITED);
    const int32_t match =
        cap > 0 ? pm_search_for_match(&transcript, 0, args->max_ngram) : PM_NO_MATCH;
    pm_draft_write(args, row, &transcript, match, cap);
    return PM_ROW_OK;
}

pm_status pm_draft(const pm_draft_args *args, void *workspace, size_t workspace_size, void *stream,
                   pm_error *error)
{
    pm_draft_args call;
    PM_TRY(complete_shape(&call, args, error));
    if (call.rows == 0)
        return PM_OK;
    PM_TRY(pm_check_draft(&call, error));
    PM_TRY(pm_check_history(&call.history, error));
    PM_TRY(pm_check_workspace(workspace, workspace_size, workspace_for(&call), error));
    if (call.backend == PM_BACKEND_CUDA)
        return pm_cuda_kernels(NULL)->draft(&call, workspace, stream, error);

    pm_outcome outcome = {.statuses = call.statuses, .error = error};
    for (int32_t row = 0; row < call.rows; row++)
        pm_outcome_add(&outcome, row, draft_row(&call, row));
    pm_draft_finish(&call);
    return outcome.status;
}
