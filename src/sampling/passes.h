/* The passes of tiles.h, written once for every instruction set. It defines `passes`. */
#ifndef PM_SAMPLING_PASSES_H
#define PM_SAMPLING_PASSES_H

#include "sampling/lanes_list.h"
#include "sampling/lanes_version1.h"
#include "sampling/lanes_version2.h"

static void convert(const void *logits, pm_logit_type type, int32_t count, float *out)
{
    const bool takes_logs = type == PM_PROBABILITIES;
    for (size_t index = 0; index < (size_t)count; index++, out += PM_TILE) {
        const tile in = load_raw(logits, takes_logs ? PM_FLOAT32 : type, index);
        FOR_EACH_VECTOR (i)
            store_words(out + i * LANES,
                        (words)(takes_logs ? probability_logits(in.values[i]) : in.values[i]));
    }
}

/* Lane by lane, the largest of a tile's vectors. */
VECTOR_INLINE floats fold_tile(tile in)
{
    floats folded = splat(-INFINITY);
    FOR_EACH_VECTOR (i)
        folded = larger(in.values[TILE_VECTORS - 1 - i], folded);
    return folded;
}

/* The maxima of LANES folded tiles. They share the shuffles that finish a maximum. */
VECTOR_INLINE floats maxima_of(floats folded[LANES])
{
    PM_UNROLL
    for (int left = LANES / 2; left > 0; left /= 2) {
        PM_UNROLL
        for (int i = 0; i < left; i++)
            folded[i] = pair_maxima(folded[2 * i], folded[2 * i + 1]);
    }
    return folded[0];
}

/* With a constant `type`, this has no branch between its loads. */
VECTOR_INLINE floats maxima_in_place(const void *logits, pm_logit_type type, int32_t first)
{
    floats folded[LANES];
    PM_UNROLL
    for (int i = LANES - 1; i >= 0; i--)
        folded[i] = fold_tile(load_raw(logits, type, (size_t)first + i));
    return maxima_of(folded);
}

VECTOR_INLINE bool any_staged(const pm_tiles *tiles, int32_t first)
{
    static const uint8_t none[LANES];
    return memcmp(tiles->is_staged + first, none, LANES) != 0;
}

/* Of LANES tiles from `first`, which may run past the end of the row. */
VECTOR_INLINE floats maxima_from(const pm_tiles *tiles, int32_t first)
{
    if (first + LANES <= tiles->count && !any_staged(tiles, first))
        switch (tiles->type) {
        case PM_FLOAT16: return maxima_in_place(tiles->logits, PM_FLOAT16, first);
        case PM_BFLOAT16: return maxima_in_place(tiles->logits, PM_BFLOAT16, first);
        default: return maxima_in_place(tiles->logits, PM_FLOAT32, first);
        }
    floats folded[LANES];
    PM_UNROLL
    for (int i = LANES - 1; i >= 0; i--)
        folded[i] = first + i < tiles->count ? fold_tile(load_tile(tiles, (size_t)first + i))
                                             : splat(-INFINITY);
    return maxima_of(folded);
}

/*
 * It runs backward: of a row that outgrows the cache, the end is what its writer left there, and
 * the start is what the next pass will want.
 */
static void find_maxima(const pm_tiles *tiles)
{
    const pm_tiles row = *tiles;
    const int32_t padded = (row.count + PM_TILE - 1) / PM_TILE * PM_TILE;
    for (int32_t first = padded - LANES; first >= 0; first -= LANES)
        store_words(row.maxima + first, (words)maxima_from(&row, first));
}

static pm_rank first_in_tile(const pm_tiles *tiles, int32_t index)
{
    const tile in = load_tile(tiles, (size_t)index);
    const float logit = tiles->maxima[index];
    return pm_rank_of(logit, index * PM_TILE + __builtin_ctzll(bits_at_least(&in, logit)));
}

VECTOR_INLINE uint64_t sum_of(ints lanes)
{
    uint64_t sum = 0;
    for (int i = 0; i < LANES; i++)
        sum += (uint32_t)lanes[i];
    return sum;
}

static int32_t count_at_least(const pm_tiles *tiles, float logit, int32_t many)
{
    const pm_tiles row = *tiles;
    int32_t count = 0;
    for (int32_t first = 0; first < row.count; first += SPAN)
        FOR_EACH_BIT (index, first, tiles_reaching(&row, first, pm_cutoff_at(logit))) {
            const tile in = load_tile(&row, index);
            count += __builtin_popcountll(bits_at_least(&in, logit));
            if (count > many)
                return count;
        }
    return count;
}

static size_t collect(const pm_tiles *tiles, pm_rank cutoff, size_t most, pm_candidate *out)
{
    const pm_tiles row = *tiles;
    size_t count = 0;
    for (int32_t first = 0; first < row.count; first += SPAN)
        FOR_EACH_BIT (index, first, tiles_reaching(&row, first, cutoff)) {
            const tile in = load_tile(&row, index);
            const int32_t base = (int32_t)index * PM_TILE;
            FOR_EACH_BIT (token, base,
                          bits_from(&in, pm_rank_value(cutoff), pm_rank_token(cutoff) - base)) {
                const float logit = logit_of(&row, (int32_t)token);
                out[count++] = (pm_candidate){pm_rank_of(logit, (int32_t)token), 1};
                if (count == most)
                    return count;
            }
        }
    return count;
}

/* Scalar, but here to have the processor's fused multiply-add. */
static uint64_t weigh(const pm_tiles *tiles, pm_candidate *listed, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        listed[i].weight = pm_mass(pm_rank_value(listed[i].rank), tiles->max_logit, tiles->scale);
        total += listed[i].weight;
    }
    return total;
}

/* The lanes of vector `i` of a tile that hold tokens from `cutoff` up. */
VECTOR_INLINE ints lanes_from(const tile *in, int32_t index, int i, pm_rank cutoff)
{
    const ints may_tie = lane_numbers() + i * LANES <= pm_rank_token(cutoff) - index * PM_TILE;
    const float lowest = pm_rank_value(cutoff);
    return (in->values[i] > lowest) | ((in->values[i] == lowest) & may_tie);
}

/* A mass is summed in two parts of 32 bits, split at this bit, which last for a span. */
#define MASS_SPLIT 20

/* This far below the largest logit, a weight is under 1 / PM_UNIT_MASS and has no mass. */
#define MASSLESS_NATS 27.5f

static uint64_t mass(const pm_tiles *tiles, pm_rank cutoff)
{
    const pm_tiles row = *tiles;
    cutoff = PM_MAX(cutoff, pm_cutoff_within(&row, MASSLESS_NATS));
    uint64_t total = 0;
    for (int32_t first = 0; first < row.count; first += SPAN) {
        ints high = {0}, low = {0};
        FOR_EACH_BIT (index, first, tiles_reaching(&row, first, cutoff)) {
            const tile in = load_tile(&row, index);
            FOR_EACH_VECTOR (i) {
                const ints kept = lanes_from(&in, (int32_t)index, i, cutoff);
                const floats scaled =
                    (floats)(kept & (ints)weights(in.values[i], row.max_logit, row.scale)) *
                    (PM_UNIT_MASS / (1 << MASS_SPLIT));
                const ints whole = to_ints(scaled);
                high += whole;
                low += to_ints((scaled - to_floats(whole)) * (1 << MASS_SPLIT));
            }
        }
        total += (sum_of(high) << MASS_SPLIT) + sum_of(low);
    }
    return total;
}

/* In two vectors, so that an addition need not wait for the one before. */
VECTOR_INLINE double total_of(const floats sums[2])
{
    const floats sum = sums[0] + sums[1];
    float total = 0;
    for (int i = 0; i < LANES; i++)
        total += sum[i];
    return total;
}

static pm_weights rough_head(const pm_tiles *tiles, pm_rank cutoff)
{
    const pm_tiles row = *tiles;
    pm_weights total = {0, 0};
    for (int32_t first = 0; first < row.count; first += SPAN) {
        const uint64_t to_read = tiles_reaching(&row, first, cutoff);
        if (!to_read)
            continue;
        floats kept[2] = {{0}}, dropped[2] = {{0}};
        FOR_EACH_BIT (index, first, to_read) {
            const tile in = load_tile(&row, index);
            FOR_EACH_VECTOR (i) {
                const ints is_kept = lanes_from(&in, (int32_t)index, i, cutoff);
                const ints weight = (ints)rough_weight(in.values[i], row.max_logit, row.scale);
                kept[i % 2] += (floats)(weight & is_kept);
                dropped[i % 2] += (floats)(weight & ~is_kept);
            }
        }
        total.kept += total_of(kept);
        total.dropped += total_of(dropped);
    }
    return total;
}

static double rough_between(const pm_tiles *tiles, pm_rank floor, pm_rank ceiling)
{
    const pm_tiles row = *tiles;
    double total = 0;
    for (int32_t first = 0; first < row.count; first += SPAN) {
        const uint64_t to_read =
            tiles_reaching(&row, first, floor) & ~tiles_reaching(&row, first, ceiling);
        if (!to_read)
            continue;
        floats sums[2] = {{0}};
        FOR_EACH_BIT (index, first, to_read) {
            const tile in = load_tile(&row, index);
            FOR_EACH_VECTOR (i)
                sums[i % 2] += rough_weight(in.values[i], row.max_logit, row.scale);
        }
        total += total_of(sums);
    }
    return total;
}

static pm_rank draw(const pm_tiles *tiles, const pm_stream *stream, pm_rank cutoff, pm_rank top)
{
    contest state = contest_led_by(top, tiles, stream);
    state.cutoff = cutoff;
    (stream->version == PM_PRF_V1 ? draw_version1 : draw_version2)(&state);
    return state.winner;
}

static const pm_passes passes = {
    .convert = convert,
    .find_maxima = find_maxima,
    .first_in_tile = first_in_tile,
    .count_at_least = count_at_least,
    .collect = collect,
    .weigh = weigh,
    .draw_listed = draw_listed,
    .mass = mass,
    .rough_head = rough_head,
    .rough_between = rough_between,
    .draw = draw,
    .list_pass = list_pass,
};

#endif
