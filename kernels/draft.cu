/* N-gram drafts: one block searches each row's transcript, and then one applies the budget. */
#include "embed/ngram.h"
#include "kernels/batch.cuh"
#include "kernels/calls.h"
#include "kernels/search.cuh"

namespace
{

struct DraftJob {
    pm_draft_args args;
    Slots slots;
    uint32_t *takes; /* [rows]: each row's claim on the budget; 0 if it is not active */
};

struct Source {
    pm_row_status status;
    pm_transcript transcript;
    int32_t remaining; /* 0 if the row is not active */
};

PM_DEVICE Source history_source(const pm_draft_args &args, int32_t row)
{
    Source source = {};
    int32_t request;
    source.status = pm_row_request(args.requests, args.num_requests, row, &request);
    if (source.status == PM_ROW_OK)
        source.status = pm_request_transcript(&args.history, request, &source.transcript);
    source.remaining = source.status == PM_ROW_OK ? PM_UNLIMITED : 0;
    return source;
}

PM_DEVICE Source block_slot_source(const Slots &slots, const int32_t *names, int32_t row)
{
    Source source = {};
    int32_t slot;
    source.status = block_claim_slot(slots, names, row, &slot);
    if (source.status == PM_ROW_OK) {
        const pm_slot *state = &slots.states[slot];
        source.transcript = pm_slot_transcript(state, slot_tokens(slots, slot));
        if (!state->started)
            source.status = PM_ROW_NOT_STARTED;
        else if (pm_slot_status(state, slots.max_length) == PM_ROW_OK)
            source.remaining = pm_slot_remaining(state, slots.max_length);
    }
    if (pm_row_failed(source.status) && threadIdx.x == 0)
        report_fault(slots, row, slot, source.status);
    return source;
}

/* The index after the longest match, and of those the leftmost; or 0 if nothing matches. */
PM_DEVICE int32_t block_find_match(const pm_transcript &transcript, int32_t max_ngram)
{
    if (pm_next_position(&transcript) == 0)
        return 0;
    uint64_t best = 0;
    for_each_follower(transcript, {0, 1}, pm_transcript_at(&transcript, transcript.length - 1),
                      [&](int32_t index) {
                          const uint64_t length = pm_match_length(&transcript, index, max_ngram);
                          best = PM_MAX(best, length << 32 | ~(uint32_t)index);
                      });
    best = block_max(best);
    return best >> 32 ? (int32_t) ~(uint32_t)best : 0;
}

/* Block x drafts for row x. */
__global__ void __launch_bounds__(MAX_THREADS) draft_rows(const __grid_constant__ DraftJob job)
{
    const pm_draft_args &args = job.args;
    const int32_t row = blockIdx.x;
    const Source source = job.slots.states ? block_slot_source(job.slots, args.requests, row)
                                           : history_source(args, row);
    const int32_t cap = pm_draft_cap(&args, row, source.remaining);
    const int32_t match = cap > 0 ? block_find_match(source.transcript, args.max_ngram) : 0;
    const int32_t count =
        match ? PM_MIN(cap, pm_continuation_length(&source.transcript, match)) : 0;

    for (int32_t i = threadIdx.x; i < args.max_draft; i += blockDim.x)
        pm_int_put(args.drafts, args.token_type, row * args.max_draft + i,
                   i < count ? pm_transcript_at(&source.transcript, match + i) : 0);
    if (threadIdx.x != 0)
        return;
    args.counts[row] = count;
    if (args.statuses)
        args.statuses[row] = source.status;
    if (args.budget)
        job.takes[row] = source.remaining ? PM_MAX(pm_row_prefill(&args, row), 1) + count : 0;
}

/* One block, in which each thread has a run of rows. */
__global__ void __launch_bounds__(MAX_THREADS) apply_budget(const __grid_constant__ DraftJob job)
{
    const pm_draft_args &args = job.args;
    const int32_t share = divide_up(args.rows, blockDim.x);
    const int32_t first = threadIdx.x * share, end = PM_MIN(first + share, args.rows);
    uint64_t taken = 0, active = 0;
    for (int32_t row = first; row < end; row++) {
        taken += job.takes[row];
        active += job.takes[row] > 0;
    }
    int64_t earlier = (int64_t)block_prefix(taken).before;
    const Prefix actives = block_prefix(active);
    int32_t later_rows = (int32_t)(actives.total - actives.before);

    for (int32_t row = first; row < end; row++) {
        later_rows -= job.takes[row] > 0;
        const int32_t count = args.counts[row];
        args.counts[row] = pm_draft_within_budget(count, args.budget, earlier, later_rows);
        for (int32_t i = args.counts[row]; i < count; i++)
            pm_int_put(args.drafts, args.token_type, row * args.max_draft + i, 0);
        earlier += job.takes[row];
    }
}

} // namespace

pm_status pm_cuda_draft_rows(const pm_draft_args *args, const Slots *slots, uint32_t *takes,
                             void *stream, pm_error *error)
{
    const pm_cuda_array arrays[] = {
        {"requests", args->requests, 4},
        {"caps", args->caps, 4},
        {"remaining", args->remaining, 4},
        {"prefill", args->prefill, 4},
        {"drafts", args->drafts, pm_int_size(args->token_type)},
        {"counts", args->counts, 4},
        {"statuses", args->statuses, 4},
    };
    PM_TRY(pm_cuda_check_arrays(arrays, PM_COUNT(arrays), stream, error));
    const DraftJob job = {*args, *slots, takes};
    const int threads =
        search_threads(args->rows, slots->states ? slots->max_length : args->history.stride);
    PM_TRY(launch(draft_rows, {args->rows, threads}, job, stream, error));
    if (args->budget == 0)
        return PM_OK;
    return launch(apply_budget, {1, threads_for(args->rows)}, job, stream, error);
}

size_t pm_cuda_draft_workspace(const pm_draft_args *args)
{
    pm_arena arena = {nullptr, 0};
    take<uint32_t>(&arena, args->rows);
    return pm_arena_size(&arena);
}

pm_status pm_cuda_draft(const pm_draft_args *args, void *workspace, void *stream, pm_error *error)
{
    const pm_cuda_array arrays[] = {
        {"history.tokens", args->history.tokens, pm_int_size(args->history.type)},
        {"history.prompt_lengths", args->history.prompt_lengths, 4},
        {"history.total_lengths", args->history.total_lengths, 4},
        {"workspace", workspace, 1},
    };
    PM_TRY(pm_cuda_check_arrays(arrays, PM_COUNT(arrays), stream, error));
    pm_arena arena = {static_cast<char *>(workspace), 0};
    const Slots none = {};
    return pm_cuda_draft_rows(args, &none, take<uint32_t>(&arena, args->rows), stream, error);
}
