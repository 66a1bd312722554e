/* Bounds on a row's mass, for a fraction of the cost of the exact sum. */
#ifndef PM_SAMPLING_TILED_MASS_H
#define PM_SAMPLING_TILED_MASS_H

#include "sampling/tiles.h"

typedef struct pm_mass_bounds {
    uint64_t low, high;
} pm_mass_bounds;

/* The rough weights of the maxima of the tiles that reach `cutoff`, and of the other tiles'. */
pm_weights pm_weigh_maxima(const pm_tiled_row *row, pm_rank cutoff);

/*
 * The row's mass, parted at a cutoff. Only the tiles that reach `floor` have been read. Any other
 * weighs at least what its largest logit does, and at most PM_TILE times that.
 */
typedef struct pm_mass_split {
    pm_mass_bounds kept, dropped;
    uint64_t unread; /* how much of `dropped.high` stands for tiles that were not read */
    pm_rank floor;
    pm_weights read; /* rough */
} pm_mass_split;

/* Reads the tiles that reach `cutoff`. */
pm_mass_split pm_split_roughly(const pm_tiled_row *row, pm_rank cutoff);

/* Reads more tiles, until the others cannot have more mass than `allowance` together. */
void pm_narrow_split(const pm_tiled_row *row, pm_mass_split *split, uint64_t allowance);

/*
 * Bounds on the mass of the whole row. About `head_tiles` tiles are weighed exactly, and tiles that
 * together cannot add more than `negligible` times that are not read.
 */
pm_mass_bounds pm_estimate_mass(const pm_tiled_row *row, int32_t head_tiles, double negligible);

/* No less than the mass of the row, and close to it if the first token holds nearly all. */
uint64_t pm_mass_at_most(const pm_tiled_row *row);

#endif
