/* Reading tiles into vectors, and finding the tiles that a pass must visit. */
#ifndef PM_SAMPLING_LANES_TILES_H
#define PM_SAMPLING_LANES_TILES_H

#include "sampling/lanes.h"
#include "sampling/tiles.h"

#define TILE_VECTORS (PM_TILE / LANES)

/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is being declared */
#define FOR_EACH_VECTOR(i)                                                                         \
    PM_UNROLL                                                                                      \
    for (int i = 0; i < TILE_VECTORS; i++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Passes work in spans of 64 tiles: one bit a tile. */
#define SPAN 64

/* Visits `base` plus the number of each set bit, in order. */
#define FOR_EACH_BIT(index, base, bits)                                                            \
    for (uint64_t index##_left = (bits), index;                                                    \
         index##_left && ((index) = (base) + __builtin_ctzll(index##_left), true);                 \
         index##_left &= index##_left - 1)

/* The values may hold NaN, which fails every comparison and so acts as -inf. */
typedef struct tile {
    floats values[TILE_VECTORS];
} tile;

VECTOR_INLINE float value_at(const tile *in, size_t place)
{
    return in->values[place / LANES][place % LANES];
}

VECTOR_INLINE tile load_raw(const void *logits, pm_logit_type type, size_t index)
{
    const size_t first = index * PM_TILE;
    tile out;
    if (type == PM_FLOAT32)
        FOR_EACH_VECTOR (i)
            out.values[i] = load_floats((const float *)logits + first + i * LANES);
    else if (type == PM_FLOAT16)
        FOR_EACH_VECTOR (i)
            out.values[i] = load_float16((const uint16_t *)logits + first + i * LANES);
    else
        FOR_EACH_VECTOR (i)
            out.values[i] = load_bfloat16((const uint16_t *)logits + first + i * LANES);
    return out;
}

VECTOR_INLINE tile load_tile(const pm_tiles *tiles, size_t index)
{
    const bool staged = tiles->is_staged[index];
    return load_raw(staged ? tiles->staged : tiles->logits, staged ? PM_FLOAT32 : tiles->type,
                    index);
}

static inline float logit_of(const pm_tiles *tiles, int32_t token)
{
    return tiles->is_staged[token / PM_TILE] ? pm_logit_at(tiles->staged, PM_FLOAT32, token)
                                             : pm_logit_at(tiles->logits, tiles->type, token);
}

VECTOR_INLINE uint64_t bits_at_least(const tile *in, float logit)
{
    uint64_t bits = 0;
    FOR_EACH_VECTOR (i)
        bits |= (uint64_t)at_least(in->values[i], splat(logit)) << i * LANES;
    return bits;
}

/* The values above `logit`, and those equal to it up to bit `last_tie`, which may be any number. */
VECTOR_INLINE uint64_t bits_from(const tile *in, float logit, int32_t last_tie)
{
    if (last_tie >= PM_TILE - 1)
        return bits_at_least(in, logit);
    const uint64_t above = bits_at_least(in, pm_from_ordered(pm_ordered(logit) + 1));
    return last_tie < 0 ? above
                        : above | (bits_at_least(in, logit) & ~(UINT64_MAX << 1 << last_tie));
}

/* The tiles, of the span from `first`, that may hold a token from `cutoff` up. */
VECTOR_INLINE uint64_t tiles_reaching(const pm_tiles *tiles, int32_t first, pm_rank cutoff)
{
    const tile maxima = load_raw(tiles->maxima + first, PM_FLOAT32, 0);
    return bits_from(&maxima, pm_rank_value(cutoff), pm_rank_token(cutoff) / PM_TILE - first);
}

#endif
