/* One stream in vectors. Each function gives the words of pm_stream_word. */
#ifndef PM_SAMPLING_LANES_PHILOX_H
#define PM_SAMPLING_LANES_PHILOX_H

#include "sampling/lanes_tiles.h"

/* A stream with its round keys spread over the lanes. */
typedef struct wide_stream {
    wides counter[3];
    wides keys[PM_PHILOX_ROUNDS][2];
} wide_stream;

VECTOR_INLINE void widen_stream(wide_stream *wide, const pm_stream *stream)
{
    for (int i = 0; i < 3; i++)
        wide->counter[i] = (wides){0} + stream->counter[i];
    for (uint32_t round = 0; round < PM_PHILOX_ROUNDS; round++) {
        wide->keys[round][0] = (wides){0} + (stream->key[0] + round * PM_PHILOX_W0);
        wide->keys[round][1] = (wides){0} + (stream->key[1] + round * PM_PHILOX_W1);
    }
}

/* Turns the groups in each `lane[0]` into their blocks. */
VECTOR_INLINE void run_philox(const wide_stream *stream, blocks *state, int count)
{
    PM_UNROLL
    for (int i = 0; i < count; i++)
        memcpy(&state[i].lane[1], stream->counter, sizeof stream->counter);
    PM_UNROLL
    for (int round = 0; round < PM_PHILOX_ROUNDS; round++) {
        PM_UNROLL
        for (int i = 0; i < count; i++)
            philox_round(&state[i], stream->keys[round][0], stream->keys[round][1]);
    }
}

/* ---- Groups from anywhere, a batch at a time ---- */

#define PHILOX_VECTORS 2
#define PHILOX_BATCH (PHILOX_VECTORS * LANES)

/* The blocks of one vector of groups come in a pair: its even lanes, and its odd ones. */
VECTOR_INLINE void run_batch(const wide_stream *stream, const words groups[PHILOX_VECTORS],
                             blocks pairs[2 * PHILOX_VECTORS])
{
    PM_UNROLL
    for (int i = 0; i < 2 * PHILOX_VECTORS; i++)
        pairs[i].lane[0] = of_parity(groups[i / 2], i % 2);
    run_philox(stream, pairs, 2 * PHILOX_VECTORS);
}

VECTOR_INLINE wides largest_of(const blocks *from)
{
    return (wides)larger_words(larger_words((words)from->lane[0], (words)from->lane[1]),
                               larger_words((words)from->lane[2], (words)from->lane[3]));
}

/* The largest word of each group. */
VECTOR_INLINE void largest_words(const wide_stream *stream, const words groups[PHILOX_VECTORS],
                                 words largest[PHILOX_VECTORS])
{
    blocks pairs[2 * PHILOX_VECTORS];
    run_batch(stream, groups, pairs);
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++)
        largest[i] = interleave(largest_of(&pairs[2 * i]), largest_of(&pairs[2 * i + 1]));
}

/* The word at each index of the stream. */
VECTOR_INLINE void words_at(const wide_stream *stream, const words indexes[PHILOX_VECTORS],
                            words found[PHILOX_VECTORS])
{
    words groups[PHILOX_VECTORS];
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++)
        groups[i] = indexes[i] / 4;
    blocks pairs[2 * PHILOX_VECTORS];
    run_batch(stream, groups, pairs);
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++) {
        found[i] = (words){0};
        PM_UNROLL
        for (uint32_t lane = 0; lane < 4; lane++)
            found[i] |= interleave(pairs[2 * i].lane[lane], pairs[2 * i + 1].lane[lane]) &
                        (words)(indexes[i] % 4 == lane);
    }
}

/* ---- Groups in a row ---- */

/* The PM_TILE words from index `first` on, which is a multiple of 4. */
VECTOR_INLINE void words_from(const wide_stream *stream, uint32_t first, words found[TILE_VECTORS])
{
    /* Dealt out so that the shuffles below, which stay within four lanes, leave them in order. */
    const words pair_numbers = (words)lane_numbers() / 2;
    const words groups = first / 4 + pair_numbers / 2 + pair_numbers % 2 * (LANES / 4);
    blocks state[TILE_VECTORS / 2];
    PM_UNROLL
    for (uint32_t i = 0; i < TILE_VECTORS / 2; i++)
        state[i].lane[0] = (wides)(groups + i * (LANES / 2));
    run_philox(stream, state, TILE_VECTORS / 2);
    PM_UNROLL
    for (int i = 0; i < TILE_VECTORS / 2; i++) {
        const floats front = even_lanes((floats)state[i].lane[0], (floats)state[i].lane[1]);
        const floats back = even_lanes((floats)state[i].lane[2], (floats)state[i].lane[3]);
        found[2 * i] = (words)even_lanes(front, back);
        found[2 * i + 1] = (words)odd_lanes(front, back);
    }
}

#endif
