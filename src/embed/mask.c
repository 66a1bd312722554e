/* The stateless repeat mask. On the CPU it is the plain search that the others are held to. */
#include "base/error.h"
#include "base/sized.h"
#include "config/config.h"
#include "embed/arguments.h"
#include "embed/device.h"

static pm_status complete_settings(pm_mask_args *args, pm_error *error)
{
    if (args->profile)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "a profile needs a config");
    PM_TRY(pm_check_range("context_width", args->context_width, 1, PM_MAX_CONTEXT_WIDTH, error));
    return pm_complete_count("max_history", &args->max_history, PM_UNLIMITED, PM_UNLIMITED, error);
}

static pm_status take_settings_from_config(pm_mask_args *args, pm_error *error)
{
    if (args->context_width || args->max_history || args->include_prompt || args->skip_partial)
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "with a config, context_width, max_history, include_prompt and "
                       "skip_partial must be 0");
    const pm_profile *profile;
    PM_TRY(pm_config_marking_profile(args->config, args->profile, &profile, error));
    const pm_mark *mark = &profile->mark;
    args->context_width = mark->context_width;
    args->max_history = mark->repeats == PM_REPEATS_NONE ? 0 : mark->max_history;
    args->include_prompt = args->skip_partial = mark->repeats == PM_REPEATS_ALL;
    return PM_OK;
}

static pm_status complete_shape(pm_mask_args *args, const pm_mask_args *given, pm_error *error)
{
    PM_TRY(PM_READ_SIZED(pm_mask_args, args, given, error));
    PM_TRY(args->config ? take_settings_from_config(args, error) : complete_settings(args, error));
    return pm_complete_batch(&args->backend, args->rows, &args->num_requests, error);
}

static size_t workspace_for(const pm_mask_args *args)
{
    return args->backend == PM_BACKEND_CUDA ? pm_cuda_kernels(NULL)->mask_workspace(args) : 0;
}

pm_status pm_mask_workspace(const pm_mask_args *args, size_t *size, pm_error *error)
{
    pm_mask_args complete;
    PM_TRY(pm_check_given("size", size, error));
    PM_TRY(complete_shape(&complete, args, error));
    *size = workspace_for(&complete);
    return PM_OK;
}

static pm_row_status mask_row(const pm_mask_args *args, int32_t row, bool *skip)
{
    const int32_t width = args->context_width;
    int32_t request, context[PM_MAX_CONTEXT_WIDTH];
    pm_transcript transcript;
    pm_row_status status = pm_row_request(args->requests, args->num_requests, row, &request);
    if (status == PM_ROW_OK)
        status = pm_row_transcript(&args->history, args->offsets, row, request, &transcript);
    if (status == PM_ROW_OK)
        status = pm_row_context(&args->contexts, &transcript, row, width, context);
    if (status != PM_ROW_OK)
        return status;

    const pm_repeat_range range =
        pm_repeat_range_of(&transcript, args->include_prompt, args->max_history);
    *skip = args->skip_partial && pm_context_is_partial(&transcript, width);
    for (int32_t index = range.first; index < transcript.length && !*skip; index++)
        *skip = pm_had_context(&transcript, range.origin, index, context, width);
    return PM_ROW_OK;
}

pm_status pm_mask(const pm_mask_args *args, void *workspace, size_t workspace_size, void *stream,
                  pm_error *error)
{
    pm_mask_args call;
    PM_TRY(complete_shape(&call, args, error));
    if (call.rows == 0)
        return PM_OK;
    PM_TRY(pm_check_history(&call.history, error));
    PM_TRY(pm_complete_contexts(&call.contexts, call.context_width, error));
    PM_TRY(pm_check_offsets(call.offsets, call.requests, error));
    PM_TRY(pm_check_given("skip", call.skip, error));
    PM_TRY(pm_check_workspace(workspace, workspace_size, workspace_for(&call), error));
    if (call.backend == PM_BACKEND_CUDA)
        return pm_cuda_kernels(NULL)->mask(&call, workspace, stream, error);

    pm_outcome outcome = {.statuses = call.statuses, .error = error};
    for (int32_t row = 0; row < call.rows; row++) {
        bool skip = false;
        pm_outcome_add(&outcome, row, mask_row(&call, row, &skip));
        call.skip[row] = skip;
    }
    return outcome.status;
}
