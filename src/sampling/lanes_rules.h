/* The vector forms of philox.h, fmath.h and rules.h. Each gives its scalar twin's bits. */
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

/* Philox is one long chain of multiplications, so several vectors go through it side by side. */
#define PHILOX_VECTORS 2

/*
 * For each group, the largest of pm_stream_group's four words. A word travels in the low half of a
 * 64-bit lane, where the multiplier wants it; what gathers in the high half is never used.
 */
VECTOR_INLINE void largest_words(const wide_stream *stream, const uint32_t *groups,
                                 words largest[PHILOX_VECTORS])
{
    wides state[2 * PHILOX_VECTORS][4];
    PM_UNROLL
    for (int i = 0; i < 2 * PHILOX_VECTORS; i++) {
        state[i][0] = (wides)load_words(groups + i / 2 * LANES) >> i % 2 * 32;
        memcpy(&state[i][1], stream->counter, sizeof stream->counter);
    }
    PM_UNROLL
    for (int round = 0; round < PM_PHILOX_ROUNDS; round++) {
        PM_UNROLL
        for (int i = 0; i < 2 * PHILOX_VECTORS; i++) {
            wides *lane = state[i];
            const wides product0 = multiply_low_halves(lane[0], PM_PHILOX_M0);
            const wides product1 = multiply_low_halves(lane[2], PM_PHILOX_M1);
            lane[0] = product1 >> 32 ^ (lane[1] ^ stream->keys[round][0]);
            lane[1] = product1;
            lane[2] = product0 >> 32 ^ (lane[3] ^ stream->keys[round][1]);
            lane[3] = product0;
        }
    }
    wides most[2 * PHILOX_VECTORS];
    PM_UNROLL
    for (int i = 0; i < 2 * PHILOX_VECTORS; i++)
        most[i] = (wides)larger_words(larger_words((words)state[i][0], (words)state[i][1]),
                                      larger_words((words)state[i][2], (words)state[i][3]));
    PM_UNROLL
    for (int i = 0; i < PHILOX_VECTORS; i++)
        largest[i] = (words)((most[2 * i] & UINT32_MAX) | most[2 * i + 1] << 32);
}

#endif
