/*
 * The draw over tiles under version 1. Three sieves, each exact, leave almost nothing for the
 * logarithms: tiles, then groups of four tokens, must be within the largest noise of the best sum
 * so far, and after Philox a group's largest logit and largest word must reach that sum together.
 */
#ifndef PM_SAMPLING_LANES_VERSION1_H
#define PM_SAMPLING_LANES_VERSION1_H

#include "sampling/lanes_contest.h"

#define TILE_GROUPS (PM_TILE / 4)

/* Philox waits for this many groups, so that sparse rows fill its vectors too. */
#define QUEUE_WORTH_RUNNING 128
#define QUEUE_CAPACITY (QUEUE_WORTH_RUNNING + SPAN * TILE_GROUPS + PHILOX_BATCH)

/* The groups that wait for Philox, tile by tile, each with its largest logit. */
typedef struct queue {
    uint32_t groups[QUEUE_CAPACITY];
    float logits[QUEUE_CAPACITY];
} queue;

static void compete(contest *draw, uint32_t group)
{
    const pm_block block = pm_stream_group(draw->stream, group);
    for (int32_t lane = 0; lane < 4; lane++) {
        const int32_t token = (int32_t)group * 4 + lane;
        const float logit = logit_of(draw->tiles, token);
        const float bound = pm_sum(logit, draw->tiles->scale, pm_noise_ceiling(block.lane[lane]));
        if (pm_rank_of(logit, token) >= draw->cutoff && pm_rank_of(bound, token) > draw->best_sum)
            enter(draw, logit, token, pm_noise(block.lane[lane]));
    }
}

/* The queue is in order of tiles, but not of the groups within one. */
VECTOR_INLINE floats bar_from(const contest *draw, uint32_t group)
{
    return splat(sum_to_reach(draw, (int32_t)(group / TILE_GROUPS) * PM_TILE));
}

/* The largest logit of each group in four vectors, in the order of group_numbers. */
VECTOR_INLINE floats group_maxima(const floats four[4])
{
    floats pairs[2];
    PM_UNROLL
    for (int i = 0; i < 2; i++) {
        const floats a = four[2 * i], b = four[2 * i + 1];
        pairs[i] = larger(even_lanes(a, b), larger(odd_lanes(a, b), splat(-INFINITY)));
    }
    return larger(even_lanes(pairs[0], pairs[1]), odd_lanes(pairs[0], pairs[1]));
}

VECTOR_INLINE words group_numbers(void)
{
    const words lanes = (words)lane_numbers();
    return lanes % 4 * (LANES / 4) + lanes / 4;
}

/* Adds one span's groups to the `count` in the queue, without a branch on the data. */
VECTOR_INLINE size_t enqueue(queue *waiting, size_t count, const pm_tiles *tiles, int32_t first,
                             pm_rank cutoff)
{
    const floats lowest = splat(pm_rank_value(cutoff));
    FOR_EACH_BIT (index, first, tiles_reaching(tiles, first, cutoff)) {
        const tile in = load_tile(tiles, index);
        const words groups = group_numbers() + (uint32_t)index * TILE_GROUPS;
        PM_UNROLL
        for (uint32_t i = 0; i < TILE_VECTORS / 4; i++) {
            const floats logits = group_maxima(in.values + 4 * i);
            const unsigned live = at_least(logits, lowest);
            store_words(waiting->groups + count, pack(groups + i * LANES, live));
            store_words(waiting->logits + count, pack((words)logits, live));
            count += (size_t)__builtin_popcount(live);
        }
    }
    return count;
}

static void run_queue(contest *draw, const wide_stream *stream, queue *waiting, size_t count)
{
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        store_words(waiting->groups + count + i * LANES, (words){0});
        store_words(waiting->logits + count + i * LANES, (words)splat(NAN));
    }
    const floats scale = splat(draw->tiles->scale);
    floats bar = bar_from(draw, waiting->groups[0]);
    for (size_t batch = 0; batch < count; batch += PHILOX_BATCH) {
        words groups[PHILOX_VECTORS], largest[PHILOX_VECTORS];
        PM_UNROLL
        for (int i = 0; i < PHILOX_VECTORS; i++)
            groups[i] = load_words(waiting->groups + batch + i * LANES);
        largest_words(stream, groups, largest);
        uint64_t hopeful = 0;
        PM_UNROLL
        for (int i = 0; i < PHILOX_VECTORS; i++) {
            const floats logits = load_floats(waiting->logits + batch + i * LANES);
            const floats ceilings = fused(logits, scale, noise_ceilings(largest[i]));
            hopeful |= (uint64_t)at_least(ceilings, bar) << i * LANES;
        }
        FOR_EACH_BIT (index, batch, hopeful) {
            compete(draw, waiting->groups[index]);
            bar = bar_from(draw, waiting->groups[index]);
        }
    }
}

static void draw_version1(contest *draw)
{
    const pm_tiles row = *draw->tiles; /* a copy that the stores to the queue cannot alias */
    wide_stream stream;
    widen_stream(&stream, draw->stream);
    compete(draw, (uint32_t)pm_rank_token(draw->winner) / 4); /* likely tokens often lie together */
    queue waiting;
    for (int32_t first = 0; first < row.count;) {
        const pm_rank in_reach = cutoff_in_reach(draw, PM_MAX_NOISE);
        size_t count = 0;
        for (; first < row.count && count < QUEUE_WORTH_RUNNING; first += SPAN)
            count = enqueue(&waiting, count, &row, first, in_reach);
        run_queue(draw, &stream, &waiting, count);
    }
}

#endif
