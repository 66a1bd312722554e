/*
 * A row as the vector back ends see it: tiles of 64 logits, each with its maximum. One read of the
 * row finds the maxima. Every later pass takes a cutoff and skips the tiles that lie below it.
 */
#ifndef PM_SAMPLING_TILES_H
#define PM_SAMPLING_TILES_H

#include "sampling/list.h"
#include "sampling/plan.h"
#include "sampling/select.h"

/* The cutoff that drops only what can never be drawn. */
#define PM_EVERY_TOKEN pm_cutoff_at(-FLT_MAX)

/* The summed weights of the tokens from a cutoff up, and of the others. */
typedef struct pm_weights {
    double kept, dropped;
} pm_weights;

/* A true weight is at most the rough one times the first, and at least it over the second. */
#define PM_ROUGH_SHORTFALL 1.002
#define PM_ROUGH_EXCESS 1.064

/*
 * Tiles are read in place, unless they are staged: copied as float32, because a penalty changes
 * them or because the row ends inside them.
 */
typedef struct pm_tiles {
    const void *logits;
    pm_logit_type type; /* never PM_PROBABILITIES */
    int32_t count;
    uint8_t *is_staged; /* [count] */
    float *staged;      /* [count, PM_TILE] */
    float *maxima;      /* [count], then -inf up to a multiple of PM_TILE; never NaN */
    float max_logit;
    float scale;
} pm_tiles;

/* The cutoff that keeps the tokens whose scaled logits are within `nats` of the largest. */
static inline pm_rank pm_cutoff_within(const pm_tiles *tiles, float nats)
{
    return pm_cutoff_at(PM_MAX(tiles->max_logit - nats / tiles->scale, -FLT_MAX));
}

/* The passes over a row, which each instruction set provides. A cutoff is never below -FLT_MAX. */
typedef struct pm_passes {
    /* Converts `count` whole tiles, of any type, to float32 logits. */
    void (*convert)(const void *logits, pm_logit_type type, int32_t count, float *out);
    void (*find_maxima)(const pm_tiles *tiles);
    /* The first token by rank, in a tile whose maximum is finite or +inf. */
    pm_rank (*first_in_tile)(const pm_tiles *tiles, int32_t tile);
    /* How many tokens reach `logit`. It may stop counting once they are more than `many`. */
    int32_t (*count_at_least)(const pm_tiles *tiles, float logit, int32_t many);
    /* Lists up to `most` of the tokens from `cutoff` up, in order of id, each weighing 1. */
    size_t (*collect)(const pm_tiles *tiles, pm_rank cutoff, size_t most, pm_candidate *out);
    /* Makes each listed token weigh its mass, and gives their sum. */
    uint64_t (*weigh)(const pm_tiles *tiles, pm_candidate *listed, size_t count);
    /* The rank of the token that wins among the listed ones, of which `top` is the first. */
    pm_rank (*draw_listed)(const pm_tiles *tiles, const pm_stream *stream,
                           const pm_candidate *listed, size_t count, pm_rank top);
    /* The exact mass of the tokens from `cutoff` up. */
    uint64_t (*mass)(const pm_tiles *tiles, pm_rank cutoff);
    /* The rough weights in the tiles that reach `cutoff`. */
    pm_weights (*rough_head)(const pm_tiles *tiles, pm_rank cutoff);
    /* The rough weight of the tiles that reach `floor` but not `ceiling`. */
    double (*rough_between)(const pm_tiles *tiles, pm_rank floor, pm_rank ceiling);
    /* The rank of the token that wins among those from `cutoff` up, of which `top` is the first. */
    pm_rank (*draw)(const pm_tiles *tiles, const pm_stream *stream, pm_rank cutoff, pm_rank top);
    pm_list_pass *list_pass;
} pm_passes;

const pm_passes *pm_avx2_passes(void);
const pm_passes *pm_avx512_passes(void);
const pm_passes *pm_neon_passes(void);

typedef struct pm_tiled_row {
    const pm_passes *passes;
    pm_tiles tiles;
    pm_tiles summary;         /* the tiles' maxima, as a row in their own right */
    pm_rank top;              /* the first token by rank */
    pm_candidate *candidates; /* room for every token */
} pm_tiled_row;

size_t pm_tiled_row_workspace(int32_t vocab_size);

/* Applies the penalties and finds the maxima. False if there is nothing to draw. */
bool pm_tiled_row_open(pm_tiled_row *row, const pm_passes *passes, const pm_plan *plan,
                       void *workspace);

#endif
