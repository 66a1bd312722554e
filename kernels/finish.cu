/* The last launch of a draw: one block chooses each token, and one thread delivers each row. */
#include "kernels/batch.cuh"
#include "kernels/choose.cuh"

namespace
{

/* What a row of a step comes to: its status, and how many of its draws are kept. */
struct Verdict {
    pm_row_status status;
    int32_t count;
};

/* Follows a row's draws while they agree with the drafts, on which the next ones were planned. */
PM_DEVICE Verdict judge(const Batch &batch, const Plan *plans, int32_t slot)
{
    for (int32_t i = 0;; i++) {
        const Outcome &outcome = plans[i].outcome;
        if (outcome.status != PM_ROW_OK)
            return {outcome.status, 0};
        if (i == batch.args.max_draft || plans[i + 1].outcome.status == PM_ROW_PADDING)
            return {PM_ROW_OK, i + 1};
        const pm_past &past = plans[i].draw.past;
        if (outcome.token != pm_past_at(&past, past.length + i) ||
            pm_stops(&batch.slots.states[slot].terms, outcome.token, (pm_kind)plans[i].kind))
            return {PM_ROW_OK, i + 1};
    }
}

/* Returns whether the slot is now finished. */
PM_DEVICE bool commit(const Slots &slots, int32_t row, int32_t slot, const Plan *plans,
                      const Verdict &verdict)
{
    if (pm_row_failed(verdict.status))
        report_fault(slots, row, slot, verdict.status);
    if (verdict.status != PM_ROW_OK)
        return verdict.status == PM_ROW_FINISHED;
    pm_slot *state = &slots.states[slot];
    for (int32_t i = 0; i < verdict.count; i++)
        pm_slot_push(state, slot_tokens(slots, slot), slot_kinds(slots, slot),
                     plans[i].outcome.token, (pm_kind)plans[i].kind);
    return pm_slot_finished(state);
}

PM_DEVICE void deliver(const Batch &batch, int32_t row)
{
    const pm_step_args &args = batch.args;
    const int32_t positions = args.max_draft + 1, slot = args.slots ? args.slots[row] : row;
    const Plan *plans = batch.draws.plans + row * positions;
    const Verdict verdict = judge(batch, plans, slot);
    const bool finished = batch.slots.states && commit(batch.slots, row, slot, plans, verdict);

    for (int32_t i = 0; i < positions; i++) {
        const Outcome outcome = i < verdict.count ? plans[i].outcome : Outcome{};
        pm_int_put(args.tokens, args.token_type, row * positions + i, outcome.token);
        if (args.probabilities)
            args.probabilities[row * positions + i] = outcome.probability;
    }
    if (args.counts)
        args.counts[row] = verdict.count;
    if (args.finished)
        args.finished[row] = finished;
    if (args.statuses)
        args.statuses[row] = verdict.status;
}

/* Block x finishes draw x. A row of one position is delivered at once. */
__global__ void __launch_bounds__(MAX_THREADS) finish_draws(const __grid_constant__ Batch batch)
{
    Plan *plan = &batch.draws.plans[blockIdx.x];
    Outcome outcome = plan->outcome;
    if (outcome.status == PM_ROW_OK) {
        Row &row = shared<FinishMemory>().row;
        block_open_row(batch.draws, blockIdx.x, &row);
        outcome = block_choose(row, batch.args.probabilities);
    }
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    plan->outcome = outcome;
    plan->draw.stream = pm_stream{}; /* it would reveal the key to the memory's next user */
    if (batch.args.max_draft == 0)
        deliver(batch, blockIdx.x);
}

__global__ void deliver_rows(const __grid_constant__ Batch batch)
{
    const int32_t row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < batch.args.rows)
        deliver(batch, row);
}

} // namespace

pm_status pm_cuda_finish(const Batch *batch, void *stream, pm_error *error)
{
    const int32_t rows = batch->args.rows, count = rows * (batch->args.max_draft + 1);
    const int threads =
        threads_for(batch->draws.tile_count, count > MANY_BLOCKS ? MAX_THREADS / 2 : MAX_THREADS);
    PM_TRY(launch(finish_draws, {count, threads, sizeof(FinishMemory)}, *batch, stream, error));
    if (batch->args.max_draft == 0)
        return PM_OK;
    return launch(deliver_rows, {divide_up(rows, WARP), WARP}, *batch, stream, error);
}
