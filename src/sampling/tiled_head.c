#include "sampling/tiled_head.h"

/*
 * A point above `low` and up to `high`, both from pm_ordered. The first is the top, where a level
 * row has its answer. The next few halve the gap in logits, and guess that the answer is near the
 * top. Halving the integers then ensures an end.
 */
static uint32_t next_probe(uint32_t low, uint32_t high, int probes)
{
    if (probes == 0)
        return high;
    const float top = pm_from_ordered(high), gap = top - pm_from_ordered(low);
    const uint32_t guess = pm_ordered(top - PM_MIN(gap / 2, 8.0f));
    return probes <= 8 && guess > low ? guess : high - (high - low) / 2;
}

/*
 * Raises `floor` as long as `count` values reach it, until not many more do. Only ties can leave
 * many more, and then fewer than `count` lie above the result.
 */
static pm_rank raise_floor(const pm_passes *passes, const pm_tiles *tiles, pm_rank floor,
                           int32_t count)
{
    const int32_t many = count + count / 2;
    uint32_t low = pm_ordered(pm_rank_value(floor)), high = pm_ordered(tiles->max_logit);
    for (int probes = 0; low < high; probes++) {
        const uint32_t probe = next_probe(low, high, probes);
        const int32_t reached = passes->count_at_least(tiles, pm_from_ordered(probe), many);
        if (reached < count) {
            high = probe - 1;
        } else {
            low = probe;
            if (reached <= many)
                break;
        }
    }
    return pm_cutoff_at(pm_from_ordered(low));
}

pm_rank pm_head_of_tiles(const pm_tiled_row *row, int32_t count)
{
    return raise_floor(row->passes, &row->summary, PM_EVERY_TOKEN, count);
}

/* Lists the first `k` tokens and not many others. */
static size_t list_head(const pm_tiled_row *row, int32_t k)
{
    const pm_passes *passes = row->passes;
    const pm_tiles *tiles = &row->tiles;
    const size_t too_many = 4 * (size_t)k;
    pm_rank floor = PM_EVERY_TOKEN;

    /* If k tiles reach a floor, so do k tokens. Few more do, unless likely tokens lie together. */
    if (k <= tiles->count / 2) {
        floor = pm_head_of_tiles(row, k);
        const size_t found = passes->collect(tiles, floor, too_many, row->candidates);
        if (found < too_many)
            return found;
    }
    floor = raise_floor(passes, tiles, floor, k);
    const size_t found = passes->collect(tiles, floor, too_many, row->candidates);
    if (found < too_many)
        return found;

    /* Many tie at the floor. The list is in order of id, so its first k outrank all later ties. */
    floor = pm_rank_of(pm_rank_value(floor), pm_rank_token(row->candidates[k - 1].rank));
    return passes->collect(tiles, floor, too_many, row->candidates);
}

size_t pm_list_top_k(const pm_tiled_row *row, int32_t k)
{
    return pm_select(row->candidates, list_head(row, k), (uint64_t)k);
}

pm_rank pm_top_k_cutoff(const pm_tiled_row *row, int32_t k)
{
    pm_rank last = row->top;
    for (size_t i = pm_list_top_k(row, k); i-- > 0;)
        last = PM_MIN(last, row->candidates[i].rank);
    return last;
}
