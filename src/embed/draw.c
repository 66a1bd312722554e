/* The stateless draw. */
#include "base/error.h"
#include "base/sized.h"
#include "config/config.h"
#include "embed/arguments.h"
#include "embed/device.h"
#include "sampling/dispatch.h"

#include <openssl/crypto.h>

static pm_status complete_shape(pm_draw_args *args, pm_error *error)
{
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
    PM_TRY(PM_READ_SIZED(pm_draw_args, &complete, args, error));
    PM_TRY(complete_shape(&complete, error));
    *size = workspace_for(&complete);
    return PM_OK;
}

static pm_status complete_arrays(pm_draw_args *args, const pm_mark *mark, pm_error *error)
{
    PM_TRY(pm_check_given("logits", args->logits, error));
    PM_TRY(pm_check_given("tokens", args->tokens, error));
    PM_TRY(pm_check_int_type("token_type", args->token_type, error));
    PM_TRY(pm_check_int_type("position_type", args->position_type, error));
    PM_TRY(pm_check_offsets(args->offsets, args->requests, error));
    PM_TRY(pm_complete_contexts(&args->contexts, mark->context_width, error));

    const bool has_history = args->history.tokens;
    if (has_history)
        PM_TRY(pm_check_history(&args->history, error));
    if (!has_history && !args->contexts.tokens)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "a draw needs contexts or a history");
    if (!has_history && pm_call_has_penalties(args))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "penalties need a history");

    const char *seeded = args->skip                           ? "a skip mask"
                         : args->openings                     ? "an opening"
                         : mark->dual_key && !args->use_key_b ? "dual_key_gumbel without use_key_b"
                                                              : NULL;
    if (seeded && !(args->seeds && (args->positions || has_history)))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s needs seeds, and positions or a history",
                       seeded);
    return PM_OK;
}

static pm_status check_workspace(const pm_draw_args *args, const void *workspace, size_t size,
                                 pm_error *error)
{
    pm_draw_args shape = *args;
    shape.history.stride = pm_longest_tally(args);
    return pm_check_workspace(workspace, size, workspace_for(&shape), error);
}

/* The rows from `first` to before `end` are one request's, at one position after another. */
static void draw_request(const pm_mark *mark, const pm_draw_args *args, int32_t first, int32_t end,
                         void *workspace, pm_outcome *outcome)
{
    int32_t gathered = 0; /* eighths */
    for (int32_t row = first; row < end; row++) {
        pm_plan plan;
        pm_row_opening opening = {0};
        pm_drawn drawn = {0};
        pm_row_status status = pm_plan_row(args, mark, row, &plan, &opening);
        if (status == PM_ROW_OK) {
            plan.max_eighths = pm_ledger_left(&opening.ledger, gathered);
            if (plan.max_eighths > 0)
                plan.stream = opening.unmarked;
            status = pm_draw_row(args->backend, &plan, workspace, &drawn);
        }
        gathered += drawn.eighths;
        if (status == PM_ROW_OK)
            pm_ledger_write(&opening.ledger, gathered);
        pm_int_put(args->tokens, args->token_type, row, drawn.token);
        if (args->probabilities)
            args->probabilities[row] = drawn.probability;
        pm_outcome_add(outcome, row, status);
    }
}

/* The last request goes first, for the cache's sake: see pm_pool_run. */
static pm_status draw_rows(const pm_mark *mark, const pm_draw_args *args, void *workspace,
                           pm_error *error)
{
    pm_outcome outcome = {.statuses = args->statuses, .error = error};
    for (int32_t end = args->rows, first = end - 1; first >= 0; first--)
        if (first == 0 || !args->offsets || args->offsets[first] == 0) {
            draw_request(mark, args, first, end, workspace, &outcome);
            end = first;
        }
    return outcome.status;
}

pm_status pm_draw(const pm_config *config, const pm_draw_args *args, void *workspace,
                  size_t workspace_size, void *stream, pm_error *error)
{
    pm_draw_args call;
    const pm_profile *profile;
    PM_TRY(PM_READ_SIZED(pm_draw_args, &call, args, error));
    PM_TRY(pm_config_marking_profile(config, call.profile, &profile, error));
    PM_TRY(complete_shape(&call, error));
    if (call.rows == 0)
        return PM_OK;
    PM_TRY(complete_arrays(&call, &profile->mark, error));
    PM_TRY(check_workspace(&call, workspace, workspace_size, error));

    pm_mark mark;
    pm_profile_copy_mark(profile, PM_ADVISED_OPENING_NATS, &mark);
    const pm_status status =
        call.backend == PM_BACKEND_CUDA
            ? pm_cuda_kernels(NULL)->draw(&mark, &call, workspace, stream, error)
            : draw_rows(&mark, &call, workspace, error);
    OPENSSL_cleanse(&mark, sizeof mark);
    return status;
}
