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
    pm_weights maxima = row->passes->rough_head(&row->summary, tile);
    maxima.dropped += row->passes->rough_between(&row->summary, PM_EVERY_TOKEN, tile);
    return maxima;
}

/* `maxima` is the rough weight of the maxima of the tiles below `floor`. */
static pm_mass_split split_of(const pm_tiled_row *row, pm_weights read, pm_rank floor,
                              double maxima)
{
    const uint64_t unread = most_mass(PM_TILE * maxima);
    return (pm_mass_split){
        .kept = {least_mass(row, read.kept), most_mass(read.kept)},
        .dropped = {least_mass(row, read.dropped + maxima), most_mass(read.dropped) + unread},
        .unread = unread,
        .floor = floor,
        .read = read,
    };
}

pm_mass_split pm_split_roughly(const pm_tiled_row *row, pm_rank cutoff)
{
    return split_of(row, row->passes->rough_head(&row->tiles, cutoff), cutoff,
                    pm_weigh_maxima(row, cutoff).dropped);
}

void pm_narrow_split(const pm_tiled_row *row, pm_mass_split *split, uint64_t allowance)
{
    if (split->unread <= allowance)
        return;
    pm_rank floor = split->floor;
    float drop = 1.5f / row->tiles.scale;
    double maxima;
    do {
        const float logit = pm_rank_value(floor);
        floor = pm_cutoff_at(PM_MAX(logit - PM_MAX(drop, fabsf(logit) * 0x1p-20f), -FLT_MAX));
        maxima = pm_weigh_maxima(row, floor).dropped;
        drop *= 1.125f;
    } while (floor != PM_EVERY_TOKEN && most_mass(PM_TILE * maxima) > allowance);

    pm_weights read = split->read;
    read.dropped += row->passes->rough_between(&row->tiles, floor, split->floor);
    *split = split_of(row, read, floor, maxima);
}

pm_mass_bounds pm_estimate_mass(const pm_tiled_row *row, int32_t head_tiles, double negligible)
{
    const pm_rank head = pm_head_of_tiles(row, head_tiles);
    const uint64_t head_mass = row->passes->mass(&row->tiles, head);
    pm_mass_split split = pm_split_roughly(row, head);
    pm_narrow_split(row, &split, (uint64_t)(negligible * (double)head_mass));
    return (pm_mass_bounds){head_mass + split.dropped.low, head_mass + split.dropped.high};
}

uint64_t pm_mass_at_most(const pm_tiled_row *row)
{
    const pm_mass_split split = pm_split_roughly(row, pm_cutoff_within(&row->tiles, 8.0f));
    return split.kept.high + split.dropped.high;
}
