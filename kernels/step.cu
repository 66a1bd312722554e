/* A sampler's step or verification. All that changes between calls is read on the device. */
#include "kernels/batch.cuh"
#include "kernels/search.cuh"

namespace
{

struct StepJob {
    Batch batch;
    pm_mark mark;
};

struct Recent {
    /* The slot's context and then the drafts: the context of position i starts at `tokens[i]`. */
    int32_t tokens[PM_MAX_CONTEXT_WIDTH + PM_MAX_DRAFT];
    pm_token_kind kinds[PM_MAX_DRAFT + 1]; /* of each position, if the opening is over */
};

/* Also puts the drafts after the slot's tokens, where they leave no trace unless committed. */
PM_DEVICE void block_gather_recent(const StepJob &job, const pm_transcript &transcript,
                                   int32_t *tokens, int32_t drafts)
{
    const pm_step_args &args = job.batch.args;
    const int32_t width = job.mark.context_width;
    for (int32_t i = (int32_t)threadIdx.x - width; i < drafts; i += blockDim.x) {
        int32_t &recent = shared<Recent>().tokens[width + i];
        if (i < 0)
            recent =
                (int32_t)pm_padded_at(&transcript, transcript.prompt_length, transcript.length + i);
        else
            recent = tokens[transcript.length + i] =
                (int32_t)pm_int_at(args.drafts, args.token_type, blockIdx.x * args.max_draft + i);
    }
    __syncthreads();
}

/* How the token after `transcript` will be drawn, if the opening is over. */
PM_DEVICE pm_token_kind block_classify(const pm_mark &mark, const pm_request_params &params,
                                       const pm_transcript &transcript, const int32_t *context)
{
    if (!pm_step_may_mark(&params, &mark, pm_next_position(&transcript)))
        return PM_UNMARKED;
    const bool repeated = mark.repeats != PM_REPEATS_NONE &&
                          block_finds_repeat(transcript, pm_step_repeat_range(&mark, &transcript),
                                             context, mark.context_width);
    return repeated ? PM_REPEATED : PM_MARKED;
}

/* Plans the position that follows `drafts` drafts. Only here is its context hashed. */
PM_DEVICE void plan_position(const StepJob &job, const pm_slot &state,
                             const pm_transcript &transcript, const Tally &tally, bool bits_suffice,
                             int32_t drafts, Plan *plan)
{
    const pm_step_args &args = job.batch.args;
    const Recent &recent = shared<Recent>();
    const int32_t position = pm_next_position(&transcript) + drafts;
    const int32_t max_eighths = pm_opening_left(&state.opening);
    const pm_token_kind kind = recent.kinds[drafts];
    const pm_plan draw = {pm_step_logits(&args, blockIdx.x, drafts),
                          args.logit_type,
                          job.batch.draws.vocab_size,
                          state.params.sampling,
                          pm_unmarked_stream(job.mark.version, state.seed, position),
                          transcript,
                          args.probabilities != nullptr,
                          max_eighths};
    const bool twice = kind == PM_MARKED && max_eighths > 0 && drafts > 0;
    const int32_t *end = static_cast<const int32_t *>(transcript.tokens) + transcript.length;
    *plan = {{PM_ROW_OK, {}}, end, drafts, kind, tally, bits_suffice, draw, {twice, {}, {}}, {}};
    /* In an opening the draw stays unmarked, and only a second draw gets the step's own stream. */
    pm_stream *stream = twice ? &plan->second.stream : &plan->draw.stream;
    if (twice || max_eighths == 0)
        *stream = pm_step_stream(&job.mark, kind, state.seed, position, recent.tokens + drafts);
}

/* Plans a draw for each of the first `drafts + 1` positions. */
PM_DEVICE void block_plan_positions(const StepJob &job, int32_t slot, int32_t drafts, Plan *plans)
{
    const Batch &batch = job.batch;
    const pm_slot &state = batch.slots.states[slot];
    int32_t *tokens = slot_tokens(batch.slots, slot);
    const pm_transcript transcript = pm_slot_transcript(&state, tokens);
    block_gather_recent(job, transcript, tokens, drafts);

    Tally tally = {};
    bool bits_suffice = false;
    if (pm_has_penalties(&state.params.sampling, batch.args.logit_type)) {
        tally = tally_at(batch.slots.tallies, slot);
        const bool has_blanks = block_update_tally(
            batch.slots.tallies, slot, &batch.slots.tally_states[slot], transcript, drafts);
        bits_suffice = !has_blanks && ignores_counts(state.params.sampling);
    }

    Recent &recent = shared<Recent>();
    pm_transcript drafted = transcript;
    for (int32_t i = 0; i <= drafts; i++, drafted.length++) {
        const pm_token_kind kind =
            block_classify(job.mark, state.params, drafted, recent.tokens + i);
        if (i % blockDim.x == threadIdx.x) /* the thread that plans it */
            recent.kinds[i] = kind;
    }
    for (int32_t i = threadIdx.x; i <= drafts; i += blockDim.x)
        plan_position(job, state, transcript, tally, bits_suffice, i, &plans[i]);
}

/* Block x plans row x. Positions that the row cannot reach become padding. */
__global__ void __launch_bounds__(MAX_THREADS) plan_steps(const __grid_constant__ StepJob job)
{
    const pm_step_args &args = job.batch.args;
    const Slots &slots = job.batch.slots;
    const int32_t row = blockIdx.x, positions = args.max_draft + 1;
    Plan *plans = job.batch.draws.plans + row * positions;

    int32_t slot, drafts = 0, planned = 0;
    pm_row_status status = block_claim_slot(slots, args.slots, row, &slot);
    if (status == PM_ROW_OK)
        status = pm_slot_status(&slots.states[slot], slots.max_length);
    if (status == PM_ROW_OK)
        status = pm_row_drafts(&args, row, job.batch.draws.vocab_size, &drafts);
    if (status == PM_ROW_OK) {
        planned = PM_MIN(drafts + 1, pm_slot_remaining(&slots.states[slot], slots.max_length));
        block_plan_positions(job, slot, planned - 1, plans);
    }
    for (int32_t i = planned + threadIdx.x; i < positions; i += blockDim.x) {
        plans[i].outcome = {i == 0 ? status : PM_ROW_PADDING, {}};
        plans[i].second.wanted = false;
    }
}

pm_status check_arrays(const pm_step_args &args, void *stream, pm_error *error)
{
    const pm_cuda_array arrays[] = {
        {"logits", args.logits, pm_logit_size(args.logit_type)},
        {"slots", args.slots, 4},
        {"drafts", args.drafts, pm_int_size(args.token_type)},
        {"draft_counts", args.draft_counts, 4},
        {"tokens", args.tokens, pm_int_size(args.token_type)},
        {"counts", args.counts, 4},
        {"probabilities", args.probabilities, 4},
        {"finished", args.finished, 1},
        {"statuses", args.statuses, 4},
    };
    return pm_cuda_check_arrays(arrays, PM_COUNT(arrays), stream, error);
}

} // namespace

pm_status pm_cuda_step(const Batch *batch, const pm_mark *mark, void *stream, pm_error *error)
{
    const pm_step_args &args = batch->args;
    PM_TRY(check_arrays(args, stream, error));
    const int32_t longest = PM_MIN(batch->slots.max_length, mark->max_history);
    const int threads = search_threads(args.rows, longest + tally_words(batch->draws.vocab_size));
    StepJob job = {*batch, *mark};
    const pm_status planned =
        launch(plan_steps, {args.rows, threads, sizeof(Recent)}, job, stream, error);
    explicit_bzero(&job.mark, sizeof job.mark);
    PM_TRY(planned);
    const int32_t count = args.rows * (args.max_draft + 1);
    const bool second_draws = args.max_draft > 0 && mark->opening_eighths > 0;
    PM_TRY(pm_cuda_scan(&batch->draws, count, args.logit_type, mark->version, second_draws, stream,
                        error));
    if (args.probabilities)
        PM_TRY(pm_cuda_weigh(&batch->draws, count, true, stream, error));
    return pm_cuda_finish(batch, second_draws, stream, error);
}
