/*
 * The keyed function `blake2s-philox-v2`, for host and device, embed and detect.
 * Marked text depends on every bit here: nothing in this file may ever change its result.
 *
 * A keyed hash of the context seeds Philox, which gives each token a clock: a unit exponential, of
 * which the earliest wins. One word gives a tile's earliest clock, and which token has it, the
 * leader. The others follow it by exponentials of their own words.
 */
#ifndef PM_PRF_VERSION2_H
#define PM_PRF_VERSION2_H

#include "base/fmath.h"
#include "prf/blake2s.h"
#include "prf/key.h"
#include "prf/philox.h"

#define PM_TILE_BITS 6
#define PM_TILE (1 << PM_TILE_BITS) /* tokens */

/* The tiles' words follow those of all tokens, from word 2^31 of the stream on. */
#define PM_FIRST_TILE_GROUP (1u << 29)

/* The stream of a marked step. `key` has been absorbed, and `context` holds `width` tokens. */
PM_INLINE pm_stream pm_hashed_stream(const pm_key *key, const int32_t *context, int32_t width)
{
    uint32_t digest[PM_BLAKE2S_WORDS];
    memcpy(digest, key->absorbed, sizeof digest);
    const int32_t length = 1 + width; /* a reserved 0 comes first */
    for (int32_t first = 0; first < length; first += PM_BLAKE2S_BLOCK_WORDS) {
        const int32_t end = PM_MIN(first + PM_BLAKE2S_BLOCK_WORDS, length);
        uint32_t block[PM_BLAKE2S_BLOCK_WORDS];
        PM_UNROLL
        for (int32_t i = 0; i < PM_BLAKE2S_BLOCK_WORDS; i++)
            block[i] = first + i > 0 && first + i < end ? (uint32_t)context[first + i - 1] : 0;
        pm_blake2s_compress(digest, block, 4 * (uint32_t)(PM_BLAKE2S_BLOCK_WORDS + end),
                            end == length);
    }
    const pm_stream stream = {{digest[0], digest[1], digest[2]}, {digest[3], digest[4]}, PM_PRF_V2};
    return stream;
}

PM_INLINE uint32_t pm_tile_word(const pm_stream *stream, int32_t tile)
{
    return pm_block_lane(pm_stream_group(stream, PM_FIRST_TILE_GROUP + (uint32_t)tile / 4), tile);
}

PM_INLINE bool pm_leads_tile(uint32_t tile_word, int32_t token)
{
    return (tile_word ^ (uint32_t)token) % PM_TILE == 0;
}

/* -ln(1 - u) to a relative 4e-7. u is the middle of the step that a word's top `bits` name. */
PM_INLINE float pm_exponential(uint32_t word, int bits)
{
    const float step = pm_bits_float((uint32_t)(127 - bits) << 23); /* 2^-bits */
    const float u = ((float)(word >> (32 - bits)) + 0.5f) * step;
    const float complement = ((float)(~word >> (32 - bits)) + 0.5f) * step;
    return u < 0.25f ? -pm_log1p(-u) : -pm_log(complement);
}

/* The clock of a tile's leader. */
PM_INLINE float pm_least_clock(uint32_t tile_word)
{
    return pm_exponential(tile_word, 32 - PM_TILE_BITS) / PM_TILE;
}

/* The clock of any other token, from its tile's least clock and its own word. */
PM_INLINE float pm_later_clock(float least, uint32_t word)
{
    return least + pm_exponential(word, 32);
}

PM_INLINE float pm_clock(uint32_t tile_word, int32_t token, uint32_t word)
{
    const float least = pm_least_clock(tile_word);
    return pm_leads_tile(tile_word, token) ? least : pm_later_clock(least, word);
}

#endif
