/*
 * The Gumbel draw, on host and device: add noise to each kept logit, and take the largest sum.
 * Marked and unmarked steps differ only in the stream that their noise comes from.
 */
#ifndef PM_SAMPLING_NOISE_H
#define PM_SAMPLING_NOISE_H

#include "base/fmath.h"
#include "prf/philox.h"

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

/* The kept token with the largest sum wins. It is monotonic, so bounds on its inputs prune. */
PM_INLINE float pm_sum(float logit, float scale, float noise)
{
    return fmaf(logit, scale, noise);
}

PM_INLINE pm_stream pm_unmarked_stream(uint64_t seed, uint32_t position)
{
    return pm_seeded_stream(seed, position, PM_DOMAIN_FALLBACK);
}

#endif
