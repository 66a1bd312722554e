/* The vector forms of fmath.h, noise.h and rules.h. One that names a twin gives its bits. */
#ifndef PM_SAMPLING_LANES_RULES_H
#define PM_SAMPLING_LANES_RULES_H

#include "sampling/lanes.h"
#include "sampling/noise.h"
#include "sampling/rules.h"

VECTOR_INLINE floats horner(const float *coefficients, int count, floats x)
{
    floats sum = splat(coefficients[0]);
    PM_UNROLL
    for (int i = 1; i < count; i++)
        sum = fused(sum, x, splat(coefficients[i]));
    return sum;
}

/* pm_weight */
VECTOR_INLINE floats weights(floats logits, float max_logit, float scale)
{
    const float polynomial[] = PM_EXP2_POLYNOMIAL;
    const floats x = larger((logits - max_logit) * (scale * PM_LOG2_E), splat(PM_EXP2_LOWEST));
    const floats rounded = x + PM_ROUNDER;
    const floats power = horner(polynomial, PM_COUNT(polynomial), x - (rounded - PM_ROUNDER));
    return (floats)((words)power + ((words)rounded << 23));
}

/*
 * Writing (x + 127) * 2^23 into a float's bits gives 2^x with straight lines between the powers of
 * two, which is at most 6.15% too large (Schraudolph, Neural Computation 11, 1999).
 */
VECTOR_INLINE floats rough_weight(floats logits, float max_logit, float scale)
{
    const floats slope = splat(scale * PM_LOG2_E * 0x1p23f), one = splat(127 * 0x1p23f);
    const floats lightest = splat((127 + PM_EXP2_LOWEST) * 0x1p23f);
    return (floats)to_ints(larger(fused(logits - max_logit, slope, one), lightest));
}

/* pm_probability_logit */
VECTOR_INLINE floats probability_logits(floats x)
{
    const float polynomial[] = PM_LOG_POLYNOMIAL;
    const ints subnormal = x < FLT_MIN;
    const words bits = (words)where(subnormal, x * 0x1p23f, x);
    const ints exponent = (ints)(bits - PM_SQRT_HALF_BITS) >> 23;
    const floats f = (floats)(bits - ((words)exponent << 23)) - 1.0f;
    const floats log_mantissa = fused(horner(polynomial, PM_COUNT(polynomial), f), f * f, f);
    const floats logits =
        fused(to_floats(exponent - (subnormal & 23)), splat(PM_LN_2), log_mantissa);
    return where(x > 0.0f, where(x < INFINITY, logits, x), splat(-INFINITY));
}

/* pm_noise_ceiling */
VECTOR_INLINE floats noise_ceilings(words lanes)
{
    const floats steps_to_one = to_floats((ints)(~lanes >> 8 | 1));
    return fused(to_floats((ints)steps_to_one), splat(PM_CEILING_SLOPE), splat(PM_CEILING_OFFSET));
}

/* The index in a stream of tile 0's word. */
#define FIRST_TILE_WORD (4 * PM_FIRST_TILE_GROUP)

/* Version 2's clocks are bounded from below in steps of 2^-33, so that one ceiling serves all. */
VECTOR_INLINE floats least_clock_steps(words tile_words)
{
    return to_floats((ints)(tile_words >> (PM_TILE_BITS - 1) | 1));
}

VECTOR_INLINE floats clock_ceilings(floats steps)
{
    return fused(to_floats((ints)steps), splat(PM_CEILING_SLOPE), splat(PM_TILE_CEILING_OFFSET));
}

/* pm_tile_ceiling */
VECTOR_INLINE floats tile_ceilings(words tile_words)
{
    return clock_ceilings(least_clock_steps(tile_words));
}

/* An upper bound on the noise of pm_clock: a token follows its leader by at least word / 2^32. */
VECTOR_INLINE floats token_ceilings(words tile_words, words tokens, words token_words)
{
    const ints follows = (tile_words ^ tokens) % PM_TILE != 0;
    const floats delay = to_floats((ints)(token_words >> 1) & follows);
    return clock_ceilings(fused(delay, splat(4.0f), least_clock_steps(tile_words)));
}

#endif
