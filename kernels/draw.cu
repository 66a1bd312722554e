/* The stateless draw. */
#include "kernels/batch.cuh"
#include "kernels/calls.h"
#include "kernels/search.cuh"

namespace
{

struct DrawJob {
    pm_draw_args args;
    pm_mark mark;
    Draws draws;
    Tallies tallies;
};

void lay_out(DrawJob *job, pm_arena *arena, int64_t longest_tally)
{
    job->draws = take_draws(arena, job->args.rows, job->args.vocab_size);
    job->tallies = take_tallies(arena, job->args.rows, job->args.vocab_size, longest_tally, 0);
}

/* A row in its opening is drawn unmarked. If a draft before it may end that, it is drawn twice. */
PM_DEVICE pm_row_status plan_row(const DrawJob &job, int32_t row, Plan *plan)
{
    pm_row_opening opening = {};
    const pm_row_status status = pm_plan_row(&job.args, &job.mark, row, &plan->draw, &opening);
    plan->ledger = opening.ledger;
    if (status != PM_ROW_OK || opening.ledger.left == 0)
        return status;
    if (opening.ledger.offset > 0)
        plan->second = {true, plan->draw.stream, {}};
    plan->draw.stream = opening.unmarked;
    plan->draw.max_eighths = opening.ledger.left;
    return PM_ROW_OK;
}

/* Block x plans row x. */
__global__ void __launch_bounds__(MAX_THREADS) plan_draws(const __grid_constant__ DrawJob job)
{
    Plan *plan = &job.draws.plans[blockIdx.x];
    bool penalties = false;
    if (threadIdx.x == 0) {
        Plan own = {};
        own.outcome.status = plan_row(job, blockIdx.x, &own);
        penalties = own.outcome.status == PM_ROW_OK && own.draw.transcript.length > 0 &&
                    pm_has_penalties(&own.draw.sampling, own.draw.logit_type);
        if (penalties)
            own.tally = tally_at(job.tallies, blockIdx.x);
        own.bits_suffice = ignores_counts(own.draw.sampling);
        *plan = own;
    }
    if (!__syncthreads_or(penalties))
        return;
    const Tally tally = plan->tally;
    const pm_transcript transcript = plan->draw.transcript;
    if (!block_tally(tally, transcript, job.draws.vocab_size) && threadIdx.x == 0) {
        plan->outcome.status = PM_ROW_BAD_TOKEN;
        plan->second.wanted = false;
    }
}

pm_status check_arrays(const pm_draw_args *args, const void *workspace, void *stream,
                       pm_error *error)
{
    const pm_cuda_array arrays[] = {
        {"logits", args->logits, pm_logit_size(args->logit_type)},
        {"requests", args->requests, 4},
        {"contexts.tokens", args->contexts.tokens, pm_int_size(args->contexts.type)},
        {"history.tokens", args->history.tokens, pm_int_size(args->history.type)},
        {"history.prompt_lengths", args->history.prompt_lengths, 4},
        {"history.total_lengths", args->history.total_lengths, 4},
        {"skip", args->skip, 1},
        {"use_key_b", args->use_key_b, 1},
        {"seeds", args->seeds, 8},
        {"positions", args->positions, pm_int_size(args->position_type)},
        {"temperatures", args->temperatures, 4},
        {"top_ks", args->top_ks, 4},
        {"top_ps", args->top_ps, 4},
        {"min_ps", args->min_ps, 4},
        {"repetition_penalties", args->repetition_penalties, 4},
        {"frequency_penalties", args->frequency_penalties, 4},
        {"presence_penalties", args->presence_penalties, 4},
        {"tokens", args->tokens, pm_int_size(args->token_type)},
        {"probabilities", args->probabilities, 4},
        {"statuses", args->statuses, 4},
        {"offsets", args->offsets, 4},
        {"openings", args->openings, 2},
        {"workspace", workspace, 1},
    };
    return pm_cuda_check_arrays(arrays, PM_COUNT(arrays), stream, error);
}

} // namespace

size_t pm_cuda_draw_workspace(const pm_draw_args *args)
{
    pm_arena arena = {nullptr, 0};
    DrawJob job = {*args, {}, {}, {}};
    lay_out(&job, &arena, args->history.stride);
    return pm_arena_size(&arena);
}

pm_status pm_cuda_draw(const pm_mark *mark, const pm_draw_args *args, void *workspace, void *stream,
                       pm_error *error)
{
    PM_TRY(check_arrays(args, workspace, stream, error));
    pm_arena arena = {static_cast<char *>(workspace), 0};
    DrawJob job = {*args, *mark, {}, {}};
    lay_out(&job, &arena, pm_longest_tally(args));
    Batch batch = {};
    batch.draws = job.draws;
    batch.args.rows = args->rows;
    batch.args.token_type = args->token_type;
    batch.args.tokens = args->tokens;
    batch.args.probabilities = args->probabilities;
    batch.args.statuses = args->statuses;

    const int64_t tally_size = args->history.stride + tally_words(args->vocab_size);
    const int threads = pm_call_has_penalties(args) ? search_threads(args->rows, tally_size) : WARP;
    const pm_status planned = launch(plan_draws, {args->rows, threads}, job, stream, error);
    explicit_bzero(&job.mark, sizeof job.mark);
    PM_TRY(planned);
    const bool second_draws = args->openings && args->offsets;
    PM_TRY(pm_cuda_scan(&batch.draws, args->rows, args->logit_type, mark->version, second_draws,
                        stream, error));
    if (args->probabilities)
        PM_TRY(pm_cuda_weigh(&batch.draws, args->rows, args->top_ps != nullptr, stream, error));
    return pm_cuda_finish(&batch, second_draws, stream, error);
}
