/* The stateless draw. */
#include "base/error.h"
#include "base/sized.h"
#include "config/config.h"
#include "embed/arguments.h"
#include "embed/device.h"
#include "sampling/dispatch.h"

static pm_status complete_shape(pm_draw_args *args, const pm_draw_args *given, pm_error *error)
{
    PM_TRY(PM_READ_SIZED(pm_draw_args, args, given, error));
    PM_TRY(pm_check_range("vocab_size", args->vocab_size, 1, PM_MAX_VOCAB_SIZE, error));
    PM_TRY(pm_complete_stride("row_stride", &args->row_stride, args->vocab_size, error));
    PM_TRY(pm_check_logit_type(args->logit_type, error));
    return pm_complete_batch(&args->backend, args->rows, &args->num_requests, error);
}

static size_t workspace_for(const pm_draw_args *args)
{
    return args->backend == PM_BACKEND_CUDA ? pm_cuda_kernels(NULL)->draw_workspace(args)
                                            : pm_draw_row_workspace(args->vocab_size);
}

pm_status pm_draw_workspace(const pm_draw_args *args, size_t *size, pm_error *error)
{
    pm_draw_args complete;
    PM_TRY(pm_check_given("size", size, error));
    PM_TRY(complete_shape(&complete, args, error));
    *size = workspace_for(&complete);
    return PM_OK;
}

static pm_status complete_arrays(pm_draw_args *args, const pm_mark *mark, pm_error *error)
{
    PM_TRY(pm_check_given("logits", args->logits, error));
    PM_TRY(pm_check_given("tokens", args->tokens, error));
    PM_TRY(pm_check_int_type("token_type", args->token_type, error));
    PM_TRY(pm_check_int_type("position_type", args->position_type, error));
    PM_TRY(pm_complete_contexts(&args->contexts, mark->context_width, error));

    const bool has_history = args->history.tokens;
    if (has_history)
        PM_TRY(pm_check_history(&args->history, error));
    if (!has_history && !args->contexts.tokens)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "a draw needs contexts or a history");
    if (!has_history &&
        (args->repetition_penalties || args->frequency_penalties || args->presence_penalties))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "penalties need a history");

    const bool routes = mark->dual_key && !args->use_key_b;
    if ((args->skip || routes) && !(args->seeds && (args->positions || has_history)))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s needs seeds, and positions or a history",
                       args->skip ? "a skip mask" : "dual_key_gumbel without use_key_b");
    return PM_OK;
}

pm_status pm_draw(const pm_config *config, const pm_draw_args *args, void *workspace,
                  size_t workspace_size, void *stream, pm_error *error)
{
    pm_draw_args call;
    const pm_profile *profile;
    PM_TRY(pm_config_marking_profile(config, NULL, &profile, error));
    PM_TRY(complete_shape(&call, args, error));
    if (call.rows == 0)
        return PM_OK;
    const pm_mark *mark = pm_config_mark(config);
    PM_TRY(complete_arrays(&call, mark, error));
    PM_TRY(pm_check_workspace(workspace, workspace_size, workspace_for(&call), error));
    if (call.backend == PM_BACKEND_CUDA)
        return pm_cuda_kernels(NULL)->draw(mark, &call, workspace, stream, error);

    pm_outcome outcome = {call.statuses, error, PM_OK};
    for (int32_t row = 0; row < call.rows; row++) {
        pm_plan plan;
        pm_drawn drawn = {0};
        pm_row_status status = pm_plan_row(&call, mark, row, &plan);
        if (status == PM_ROW_OK)
            status = pm_draw_row(call.backend, &plan, workspace, &drawn);
        pm_int_put(call.tokens, call.token_type, row, drawn.token);
        if (call.probabilities)
            call.probabilities[row] = drawn.probability;
        pm_outcome_add(&outcome, row, status);
    }
    return outcome.status;
}
