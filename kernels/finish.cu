/* The last launch of a draw: one block chooses each token, and one thread delivers each row. */
#include "kernels/batch.cuh"
#include "kernels/choose.cuh"
#include "kernels/shortlist.cuh"

namespace
{

/* What a row of a step comes to: its status, and how many of its draws are kept. */
struct Verdict {
    pm_row_status status;
    int32_t count;
};

/* Works out where a row's opening ends, and from there on takes the second draws. */
PM_DEVICE void follow_opening(pm_opening opening, Plan *plans, int32_t positions)
{
    for (Plan *plan = plans; plan < plans + positions && plan->outcome.status == PM_ROW_OK;
         plan++) {
        if (pm_opening_left(&opening)) {
            plan->kind = PM_UNMARKED;
            pm_opening_gather(&opening, plan->outcome.drawn.eighths);
        } else if (plan->second.wanted) {
            plan->outcome.drawn = plan->second.drawn;
        }
    }
}

/*
 * The same for a row of a stateless draw, which follows its drafts' rows. Their threads run at the
 * same time, and read this row's eighths, so those stay as they are.
 */
PM_DEVICE void follow_ledger(Plan *plan)
{
    pm_drawn &drawn = plan->outcome.drawn;
    int32_t gathered = 0;
    for (int32_t back = 1; back <= plan->ledger.offset; back++)
        gathered += plan[-back].outcome.drawn.eighths;
    if (plan->second.wanted && pm_ledger_left(&plan->ledger, gathered) == 0) {
        drawn.token = plan->second.drawn.token;
        drawn.probability = plan->second.drawn.probability;
    }
    pm_ledger_write(&plan->ledger, gathered + drawn.eighths);
}

/* Follows a row's draws while they agree with the drafts, on which the next ones were planned. */
PM_DEVICE Verdict judge(const Batch &batch, const Plan *plans, int32_t slot)
{
    for (int32_t i = 0;; i++) {
        const Outcome &outcome = plans[i].outcome;
        if (outcome.status != PM_ROW_OK)
            return {outcome.status, 0};
        if (i == batch.args.max_draft || plans[i + 1].outcome.status == PM_ROW_PADDING)
            return {PM_ROW_OK, i + 1};
        if (outcome.drawn.token != plans->drafts[i] ||
            pm_stops(&batch.slots.states[slot].params, outcome.drawn.token,
                     (pm_token_kind)plans[i].kind))
            return {PM_ROW_OK, i + 1};
    }
}

/* Returns whether the slot is now finished. */
PM_DEVICE bool commit(const Slots &slots, int32_t row, int32_t slot, const Plan *plans,
                      const Verdict &verdict)
{
    if (pm_row_failed(verdict.status))
        report_fault(slots, row, slot, verdict.status);
    if (verdict.status != PM_ROW_OK && verdict.status != PM_ROW_NOTHING_TO_DRAW)
        return verdict.status == PM_ROW_FINISHED;
    pm_slot *state = &slots.states[slot];
    const pm_slot_arrays arrays = slot_arrays(slots, slot);
    /* A failed step forgets the draws noted from here on, as the CPU engine does. */
    if (verdict.status == PM_ROW_NOTHING_TO_DRAW)
        pm_opening_forget(&state->opening, arrays.opening);
    for (int32_t i = 0; i < verdict.count; i++)
        pm_slot_push_drawn(state, &arrays, &plans[i].outcome.drawn, (pm_token_kind)plans[i].kind);
    return pm_slot_finished(state);
}

PM_DEVICE void deliver(const Batch &batch, int32_t row)
{
    const pm_step_args &args = batch.args;
    const int32_t positions = args.max_draft + 1, slot = args.slots ? args.slots[row] : row;
    Plan *plans = batch.draws.plans + row * positions;
    if (plans->outcome.status == PM_ROW_OK && !batch.slots.states)
        follow_ledger(plans);
    else if (plans->outcome.status == PM_ROW_OK && plans->draw.max_eighths > 0)
        follow_opening(batch.slots.states[slot].opening, plans, positions);
    const Verdict verdict = judge(batch, plans, slot);
    const bool finished = batch.slots.states && commit(batch.slots, row, slot, plans, verdict);

    for (int32_t i = 0; i < positions; i++) {
        const pm_drawn drawn = i < verdict.count ? plans[i].outcome.drawn : pm_drawn{};
        pm_int_put(args.tokens, args.token_type, row * positions + i, drawn.token);
        if (args.probabilities)
            args.probabilities[row * positions + i] = drawn.probability;
    }
    if (args.counts)
        args.counts[row] = verdict.count;
    if (args.finished)
        args.finished[row] = finished;
    if (args.statuses)
        args.statuses[row] = verdict.status;
}

struct Memory : FinishMemory {
    Shortlist shortlist;
};

/* Block (x, 0) finishes draw x, and block (x, 1) its second draw. */
PM_DEVICE bool is_second()
{
    return blockIdx.y == 1;
}

PM_DEVICE pm_drawn &result_of(const Row &row)
{
    return is_second() ? row.plan->second.drawn : row.plan->outcome.drawn;
}

/* The way for any filter. A second draw is never part of an opening, so it needs no eighths. */
PM_DEVICE void block_draw_in_general(const Row &row)
{
    const int32_t token = block_choose(row);
    const pm_plan &draw = row.plan->draw;
    if (threadIdx.x == 0)
        result_of(row).token = token;
    if (draw.wants_probability) {
        const float probability = block_probability(row, token);
        if (threadIdx.x == 0)
            result_of(row) = pm_drawn_with(&draw, token, probability);
    } else if (draw.max_eighths > 0 && !is_second()) {
        const int32_t eighths = block_eighths(row, logit_of(row, token));
        if (threadIdx.x == 0)
            result_of(row).eighths = eighths;
    }
}

PM_DEVICE void block_finish(const Draws &draws)
{
    Memory &memory = shared<Memory>();
    const Row &row = memory.row;
    block_open_row(draws, blockIdx.x, is_second(), &memory.row);
    if (max_logit(row) == -INFINITY) {
        if (threadIdx.x == 0 && !is_second())
            row.plan->outcome.status = PM_ROW_NOTHING_TO_DRAW;
    } else if (!is_left_to_chance(row)) {
        const int32_t token = block_first_token(row);
        if (threadIdx.x == 0)
            result_of(row) = pm_drawn_with(&row.plan->draw, token, 1.0f);
    } else if (!suits_shortlist(row) ||
               !block_draw_on_shortlist(row, memory.shortlist, &result_of(row))) {
        block_draw_in_general(row);
    }
}

/* A row that depends on no other draw is delivered at once. */
PM_DEVICE void close_draw(const Batch &batch)
{
    if (threadIdx.x != 0)
        return;
    /* The stream would reveal the key to the memory's next user. */
    Plan *plan = &batch.draws.plans[blockIdx.x];
    (is_second() ? plan->second.stream : plan->draw.stream) = pm_stream{};
    if (batch.args.max_draft == 0 && gridDim.y == 1)
        deliver(batch, blockIdx.x);
}

__global__ void __launch_bounds__(MAX_THREADS) finish_draws(const __grid_constant__ Batch batch)
{
    const Plan &plan = batch.draws.plans[blockIdx.x];
    if (is_second() ? plan.second.wanted : plan.outcome.status == PM_ROW_OK)
        block_finish(batch.draws);
    __syncthreads();
    close_draw(batch);
}

__global__ void deliver_rows(const __grid_constant__ Batch batch)
{
    const int32_t row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < batch.args.rows)
        deliver(batch, row);
}

} // namespace

pm_status pm_cuda_finish(const Batch *batch, bool second_draws, void *stream, pm_error *error)
{
    const int32_t rows = batch->args.rows, count = rows * (batch->args.max_draft + 1);
    const int threads =
        threads_for(batch->draws.strip_count, count > MANY_BLOCKS ? MAX_THREADS / 2 : MAX_THREADS);
    const Geometry geometry = {count, threads, sizeof(Memory), second_draws ? 2 : 1};
    PM_TRY(launch(finish_draws, geometry, *batch, stream, error));
    if (batch->args.max_draft == 0 && !second_draws)
        return PM_OK;
    return launch(deliver_rows, {divide_up(rows, WARP), WARP}, *batch, stream, error);
}
