/*
 * The Gumbel draw over tiles. Three sieves, each exact, leave almost nothing for the logarithms:
 * tiles, then groups of four tokens, must be within the largest noise of the best sum so far, and
 * after Philox a group's largest logit and largest word must reach that sum together.
 */
#ifndef PM_SAMPLING_LANES_DRAW_H
#define PM_SAMPLING_LANES_DRAW_H

#include "sampling/lanes_rules.h"
#include "sampling/lanes_tiles.h"

#define TILE_GROUPS (PM_TILE / 4)
#define PHILOX_BATCH (PHILOX_VECTORS * LANES)

/* The groups of one span that wait for Philox, each with its largest logit. */
typedef struct queue {
    uint32_t groups[SPAN * TILE_GROUPS + PHILOX_BATCH];
    float logits[SPAN * TILE_GROUPS + PHILOX_BATCH];
} queue;

typedef struct contest {
    const pm_tiles *tiles;
    const pm_stream *stream;
    pm_rank cutoff;
    pm_rank best_sum;
    pm_rank winner;
} contest;

/* Applies the rule itself to one group. */
static void compete(contest *draw, uint32_t group)
{
    const pm_block block = pm_stream_group(draw->stream, group);
    for (int32_t lane = 0; lane < 4; lane++) {
        const int32_t token = (int32_t)group * 4 + lane;
        const float logit = logit_of(draw->tiles, token), scale = draw->tiles->scale;
        if (pm_rank_of(logit, token) < draw->cutoff ||
            pm_rank_of(pm_sum(logit, scale, pm_noise_ceiling(block.lane[lane])), token) <=
                draw->best_sum)
            continue;
        const pm_rank sum = pm_rank_of(pm_sum(logit, scale, pm_noise(block.lane[lane])), token);
        if (sum > draw->best_sum) {
            draw->best_sum = sum;
            draw->winner = pm_rank_of(logit, token);
        }
    }
}

/* The sum that tokens from `token` on must reach. After the leader, a tie is not enough. */
static inline float sum_to_reach(const contest *draw, int32_t token)
{
    const uint32_t ordered = (uint32_t)(draw->best_sum >> 32);
    return pm_from_ordered(ordered + (token > pm_rank_token(draw->best_sum)));
}

/* The cutoff, raised to drop logits that no noise can lift to the best sum. It errs low. */
static inline pm_rank cutoff_in_reach(const contest *draw)
{
    const float best = pm_rank_value(draw->best_sum);
    const float lowest =
        (best - fabsf(best) * 0x1p-20f - (PM_MAX_NOISE + 1e-3f)) / draw->tiles->scale;
    return lowest > pm_rank_value(draw->cutoff) ? pm_cutoff_at(lowest) : draw->cutoff;
}

/* Fills the queue from one span without a branch on the data, and pads it to a whole batch. */
VECTOR_INLINE size_t enqueue(queue *waiting, const pm_tiles *tiles, int32_t first, pm_rank cutoff)
{
    const floats lowest = splat(pm_rank_value(cutoff));
    size_t count = 0;
    FOR_EACH_BIT (index, first, tiles_reaching(tiles, first, cutoff)) {
        tile in = load_tile(tiles, index);
        FOR_EACH_VECTOR (i)
            in.values[i] = larger(in.values[i], splat(-INFINITY));
        PM_UNROLL
        for (int i = 0; i < TILE_VECTORS / 4; i++) {
            const floats *four = in.values + 4 * i;
            const floats logits =
                pair_maxima(pair_maxima(four[0], four[1]), pair_maxima(four[2], four[3]));
            const words groups =
                (words)lane_numbers() + (uint32_t)(index * TILE_GROUPS + i * LANES);
            const unsigned live = at_least(logits, lowest);
            store_words(waiting->groups + count, pack(groups, live));
            store_words(waiting->logits + count, pack((words)logits, live));
            count += (size_t)__builtin_popcount(live);
        }
    }
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        store_words(waiting->groups + count + i * LANES, (words){0});
        store_words(waiting->logits + count + i * LANES, (words)splat(NAN));
    }
    return count;
}

static pm_rank draw(const pm_tiles *tiles, const pm_stream *stream, pm_rank cutoff, pm_rank top)
{
    contest state = {tiles, stream, cutoff, 0, top};
    compete(&state, (uint32_t)pm_rank_token(top) / 4);

    const pm_tiles row = *tiles; /* a copy that the stores to the queue cannot alias */
    const floats scale = splat(row.scale);
    wide_stream wide;
    widen_stream(&wide, stream);
    queue waiting;

    for (int32_t first = 0; first < row.count; first += SPAN) {
        const size_t count = enqueue(&waiting, &row, first, cutoff_in_reach(&state));
        floats bar = splat(sum_to_reach(&state, first * PM_TILE));
        for (size_t batch = 0; batch < count; batch += PHILOX_BATCH) {
            words largest[PHILOX_VECTORS];
            largest_words(&wide, waiting.groups + batch, largest);
            uint64_t hopeful = 0;
            PM_UNROLL
            for (int i = 0; i < PHILOX_VECTORS; i++) {
                const floats logits = load_floats(waiting.logits + batch + i * LANES);
                const floats ceilings = fused(logits, scale, noise_ceilings(largest[i]));
                hopeful |= (uint64_t)at_least(ceilings, bar) << i * LANES;
            }
            FOR_EACH_BIT (index, batch, hopeful) {
                compete(&state, waiting.groups[index]);
                bar = splat(sum_to_reach(&state, (int32_t)waiting.groups[index] * 4));
            }
        }
    }
    return state.winner;
}

#endif
