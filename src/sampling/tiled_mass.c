#include "sampling/tiled_mass.h"

#include "sampling/tiled_head.h"

/* The least mass that tokens of this rough weight can have. Each token's mass is rounded down. */
static uint64_t least_mass(const pm_tiled_row *row, double rough_weight)
{
    const double least = rough_weight / PM_ROUGH_EXCESS * PM_UNIT_MASS - row->tiles.count * PM_TILE;
    return (uint64_t)PM_MAX(least, 0.0);
}

static uint64_t most_mass(double rough_weight)
{
    return (uint64_t)(rough_weight * PM_ROUGH_SHORTFALL * PM_UNIT_MASS);
}

pm_weights pm_weigh_maxima(const pm_tiled_row *row, pm_rank cutoff)
{
    const pm_rank tile = pm_rank_of(pm_rank_value(cutoff), pm_rank_token(cutoff) / PM_TILE);
    return row->passes->rough_weights(&row->summary, PM_EVERY_TOKEN, tile);
}

pm_mass_split pm_split_roughly(const pm_tiled_row *row, pm_rank floor, pm_rank cutoff)
{
    const pm_weights read = row->passes->rough_weights(&row->tiles, floor, cutoff);
    const double maxima = pm_weigh_maxima(row, floor).dropped;
    const uint64_t unread = most_mass(PM_TILE * maxima);
    return (pm_mass_split){
        .kept = {least_mass(row, read.kept), most_mass(read.kept)},
        .dropped = {least_mass(row, read.dropped + maxima), most_mass(read.dropped) + unread},
        .unread = unread,
    };
}

pm_rank pm_lower_floor(const pm_tiled_row *row, pm_rank floor, uint64_t allowance)
{
    for (float drop = 1.5f / row->tiles.scale;; drop *= 1.125f) {
        if (floor == PM_EVERY_TOKEN ||
            most_mass(PM_TILE * pm_weigh_maxima(row, floor).dropped) <= allowance)
            return floor;
        const float logit = pm_rank_value(floor);
        const float lower = logit - PM_MAX(drop, fabsf(logit) * 0x1p-20f);
        floor = pm_cutoff_at(PM_MAX(lower, -FLT_MAX));
    }
}

pm_mass_bounds pm_estimate_mass(const pm_tiled_row *row, int32_t head_tiles, double negligible)
{
    const pm_rank head = pm_head_of_tiles(row, head_tiles);
    const uint64_t head_mass = row->passes->mass(&row->tiles, head);
    const pm_rank floor = pm_lower_floor(row, head, (uint64_t)(negligible * (double)head_mass));
    const pm_mass_bounds tail = pm_split_roughly(row, floor, head).dropped;
    return (pm_mass_bounds){head_mass + tail.low, head_mass + tail.high};
}

uint64_t pm_mass_at_most(const pm_tiled_row *row)
{
    const float lowest = row->tiles.max_logit - 8.0f / row->tiles.scale;
    const pm_mass_split split =
        pm_split_roughly(row, pm_cutoff_at(PM_MAX(lowest, -FLT_MAX)), row->top);
    return split.kept.high + split.dropped.high;
}
