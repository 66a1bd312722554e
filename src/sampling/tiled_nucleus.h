/*
 * top-p on a tiled row. The nucleus is seldom built: a token is in it if the mass ranked before it
 * is below a target, and rough weights nearly always settle that.
 */
#ifndef PM_SAMPLING_TILED_NUCLEUS_H
#define PM_SAMPLING_TILED_NUCLEUS_H

#include "sampling/tiled_mass.h"

/* What is known of the nucleus so far. */
typedef struct pm_nucleus {
    const pm_tiled_row *row;
    float top_p;
    pm_rank pool;          /* the cutoff of top-k */
    pm_rank floor;         /* no token below this is in the nucleus */
    pm_mass_bounds target; /* of pm_nucleus_mass; equal once it is known */
} pm_nucleus;

pm_nucleus pm_nucleus_of(const pm_tiled_row *row, pm_rank pool, float top_p);

/* In each of these, `cutoff` is that of the other filters, and at least the pool's. */

/* The cutoff of all the filters together. */
pm_rank pm_nucleus_cutoff(pm_nucleus *nucleus, pm_rank cutoff);

/* The rank of the token that wins among those that all the filters keep. */
pm_rank pm_nucleus_draw(pm_nucleus *nucleus, const pm_stream *stream, pm_rank cutoff);

/* The eighths of that token. */
int32_t pm_nucleus_eighths(pm_nucleus *nucleus, const pm_winner *winner, pm_rank cutoff);

#endif
