/*
 * The Gumbel draw, on host and device: add noise to each kept logit, and take the largest sum.
 * Marked and unmarked steps differ only in the stream that their noise comes from.
 */
#ifndef PM_SAMPLING_NOISE_H
#define PM_SAMPLING_NOISE_H

#include "prf/version2.h"

/* ---- Version 1: a word for each token ---- */

/* No word's noise is larger. */
#define PM_MAX_NOISE 16.6356f

PM_INLINE float pm_noise(uint32_t word)
{
    return -pm_log(-pm_log(pm_uniform(word)));
}

/*
 * An upper bound on the noise of `word` and of every smaller word, without a logarithm: the noise
 * is at most -ln(1 - u), and a float's bits, read as an integer, never exceed its base-2 logarithm.
 */
#define PM_CEILING_SLOPE (-PM_LN_2 * 0x1p-23f)
#define PM_CEILING_OFFSET (PM_LN_2 * (127 + 24) + 1e-3f)

PM_INLINE float pm_noise_ceiling(uint32_t word)
{
    const float steps_to_one = (float)(int32_t)(~word >> 8 | 1);
    return fmaf((float)(int32_t)pm_float_bits(steps_to_one), PM_CEILING_SLOPE, PM_CEILING_OFFSET);
}

/* ---- Version 2: a word for each tile, and one for each token ---- */

/* No clock's noise is larger. */
#define PM_MAX_CLOCK_NOISE 22.874f

PM_INLINE float pm_clock_noise(float clock)
{
    return -pm_log(clock);
}

/*
 * An upper bound on the noise of every token in a tile, in the same way: the least clock is at
 * least u / 64, and u is this odd number over 2^27. It is at most 0.07 above -ln(u / 64).
 */
#define PM_TILE_CEILING_OFFSET (PM_LN_2 * (127 + 33) + 1e-3f)

PM_INLINE float pm_tile_ceiling(uint32_t tile_word)
{
    const float half_steps = (float)(int32_t)(tile_word >> (PM_TILE_BITS - 1) | 1);
    return fmaf((float)(int32_t)pm_float_bits(half_steps), PM_CEILING_SLOPE,
                PM_TILE_CEILING_OFFSET);
}

/* ---- Either version ---- */

/* The rule itself, which every shortcut must agree with. */
PM_INLINE float pm_token_noise(const pm_stream *stream, int32_t token)
{
    const uint32_t word = pm_stream_word(stream, token);
    if (stream->version == PM_PRF_V1)
        return pm_noise(word);
    return pm_clock_noise(pm_clock(pm_tile_word(stream, token / PM_TILE), token, word));
}

/* The kept token with the largest sum wins. It is monotonic, so bounds on its inputs prune. */
PM_INLINE float pm_sum(float logit, float scale, float noise)
{
    return fmaf(logit, scale, noise);
}

PM_INLINE pm_stream pm_unmarked_stream(pm_prf_version version, uint64_t seed, uint32_t position)
{
    return pm_seeded_stream(version, seed, position, PM_DOMAIN_FALLBACK);
}

#endif
