/* A scanned row, as later launches see it: strips first, and their tokens on demand. */
#ifndef PM_KERNELS_ROW_CUH
#define PM_KERNELS_ROW_CUH

#include "kernels/logits.cuh"

struct MassBounds {
    uint64_t low, high;
};

/* Bounds on pm_nucleus_mass. Both are 0 if there is no nucleus to keep within. */
typedef MassBounds Nucleus;

/* What the filters keep: the tokens from `cutoff` up that are also in the nucleus. */
struct Kept {
    pm_rank cutoff;
    Nucleus nucleus;
};

struct Row {
    Plan *plan;
    Logits logits;
    const Strip *strips;
    const pm_stream *stream;
    const float *second_bounds; /* in place of the strips' own; NULL but in a second draw */
    Weighing *weighing;         /* or NULL */
    int32_t strip_count;
    float scale;
    pm_rank top; /* no token ranks higher, and its value is the largest logit */
};

PM_DEVICE const pm_sampling_params &sampling_of(const Row &row)
{
    return row.plan->draw.sampling;
}

PM_DEVICE float max_logit(const Row &row)
{
    return pm_rank_value(row.top);
}

PM_DEVICE bool is_left_to_chance(const Row &row)
{
    return fabsf(max_logit(row)) < INFINITY && !pm_is_greedy(&sampling_of(row));
}

/* The cutoff before any filter. */
PM_DEVICE pm_rank finite_logits()
{
    return pm_cutoff_at(-FLT_MAX);
}

PM_DEVICE uint64_t mass_of(const Row &row, float logit)
{
    return pm_mass(logit, max_logit(row), row.scale);
}

/* The best of a strip's tokens ranks between these two, and no other strip's tokens do. */
PM_DEVICE pm_rank head_at_most(const Row &row, int32_t strip)
{
    return pm_rank_of(row.strips[strip].max, strip * STRIP);
}

PM_DEVICE pm_rank head_at_least(const Row &row, int32_t strip)
{
    return head_at_most(row, strip) - (STRIP - 1);
}

PM_DEVICE float bound_of(const Row &row, int32_t strip)
{
    return row.second_bounds ? row.second_bounds[strip] : row.strips[strip].bound;
}

template <class Visit> PM_DEVICE void for_each_strip(const Row &row, Visit visit)
{
    for (int32_t strip = threadIdx.x; strip < row.strip_count; strip += blockDim.x)
        visit(strip);
}

/* Fills in `opened`, which is in shared memory: registers are too few to hold it throughout. */
PM_DEVICE void block_open_row(const Draws &draws, size_t draw, bool second, Row *opened)
{
    Plan *plan = &draws.plans[draw];
    const size_t first_strip = draw * draws.strip_count;
    Row row = {plan,
               logits_of(plan->draw, plan->draw.logit_type),
               draws.strips + first_strip,
               &plan->draw.stream,
               nullptr,
               weighing_of(draws, draw),
               draws.strip_count,
               pm_scale(&plan->draw.sampling),
               0};
    if (second) {
        row.stream = &plan->second.stream;
        row.second_bounds = draws.second_bounds + first_strip;
    }
    pm_rank top = 0;
    for_each_strip(row, [&](int32_t strip) { top = PM_MAX(top, head_at_most(row, strip)); });
    row.top = block_max(top);
    if (threadIdx.x == 0)
        *opened = row;
    __syncthreads();
}

PM_DEVICE Group unpack(const Row &row, int32_t index, const Packed &packed)
{
    Group group = decode(packed, row.logits.type);
    if (row.plan->tally.words)
        apply_penalties(row.plan, index, fetch_seen(row.plan, index), &group);
    return group;
}

PM_DEVICE float logit_of(const Row &row, int32_t token)
{
    const Plan *plan = row.plan;
    const float logit = pm_logit_at(row.logits.start, row.logits.type, token);
    const bool seen = plan->tally.words && has_bit(plan->tally.words[token / WORD_IDS], token);
    return seen ? penalize(plan, token, logit) : logit;
}

/*
 * Shares out the groups of the `wanted` strips among the threads. Strips are dealt to the warps in
 * turn, since likely tokens cluster, and a warp fetches its next strip before it works on this one.
 */
template <class Wanted, class Visit>
PM_DEVICE void block_visit_groups(const Row &row, Wanted wanted, Visit visit)
{
    const int32_t warps = blockDim.x / WARP, lane = threadIdx.x % WARP;
    for (int32_t first = threadIdx.x / WARP; first < row.strip_count; first += blockDim.x) {
        const int32_t strip = first + lane * warps;
        unsigned waiting = __ballot_sync(ALL_LANES, strip < row.strip_count && wanted(strip));
        int32_t next = -1;
        Packed next_packed = {};
        do {
            const int32_t index = next;
            const Packed packed = next_packed;
            next = waiting ? (first + (__ffs(waiting) - 1) * warps) * STRIP_GROUPS + lane : -1;
            waiting &= waiting - 1;
            if (next >= 0)
                next_packed = fetch(row.logits, next);
            if (index >= 0)
                visit(index, unpack(row, index, packed));
        } while (next >= 0);
    }
}

/* Visits a group's ranks from `cutoff` up, which must be above those of minus infinity. */
template <class Visit>
PM_DEVICE void for_each_rank(int32_t index, const Group &group, pm_rank cutoff, Visit visit)
{
    PM_UNROLL
    for (int i = 0; i < GROUP; i++) {
        if (group.logit[i] < pm_rank_value(cutoff))
            continue;
        const pm_rank rank = pm_rank_of(group.logit[i], index * GROUP + i);
        if (rank >= cutoff)
            visit(rank);
    }
}

/* Shares out the row's ranks from `cutoff` up, likewise. */
template <class Visit> PM_DEVICE void block_visit_ranks(const Row &row, pm_rank cutoff, Visit visit)
{
    block_visit_groups(
        row, [&](int32_t strip) { return head_at_most(row, strip) >= cutoff; },
        [&](int32_t index, const Group &group) { for_each_rank(index, group, cutoff, visit); });
}

#endif
