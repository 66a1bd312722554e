/*
 * Our own exp2 and log, and 16-bit floats, on host and device. Each is a fixed sequence of exactly
 * rounded operations, so it gives the same bits everywhere, which no two math libraries do.
 * The polynomials are minimax fits of the relative error, highest power first.
 */
#ifndef PM_BASE_FMATH_H
#define PM_BASE_FMATH_H

#include "base/portable.h"

#include <float.h>
#include <math.h>

#define PM_LN_2 0.693147181f
#define PM_LOG2_E 1.44269504f

/* Adding this rounds a small float to an integer, which lands in the low bits of the sum. */
#define PM_ROUNDER 0x1.8p23f
#define PM_EXP2_LOWEST (-64.0f)
#define PM_SQRT_HALF_BITS 0x3F3504F3u

/* clang-format off */
/* 2^f on [-1/2, 1/2] */
#define PM_EXP2_POLYNOMIAL {0.00132647238f, 0.00967151299f, 0.0555073358f, 0.240222424f,           \
                            0.693147004f, 1.0f}
/* (ln(1 + f) - f) / f^2, for 1 + f from sqrt(1/2) to sqrt(2) */
#define PM_LOG_POLYNOMIAL {0.0873475075f, -0.143074825f, 0.149179891f, -0.165705144f,              \
                           0.199620709f, -0.250017554f, 0.333339512f, -0.499999911f}
/* clang-format on */

PM_INLINE float pm_horner(const float *coefficients, int count, float x)
{
    float sum = coefficients[0];
    PM_UNROLL
    for (int i = 1; i < count; i++)
        sum = fmaf(sum, x, coefficients[i]);
    return sum;
}

/* 2^x for x <= 0, to 3e-7. Below PM_EXP2_LOWEST, and for NaN, it is 2^PM_EXP2_LOWEST. */
PM_INLINE float pm_exp2(float x)
{
    const float polynomial[] = PM_EXP2_POLYNOMIAL;
    x = x > PM_EXP2_LOWEST ? x : PM_EXP2_LOWEST;
    const float rounded = x + PM_ROUNDER;
    const float power = pm_horner(polynomial, PM_COUNT(polynomial), x - (rounded - PM_ROUNDER));
    return pm_bits_float(pm_float_bits(power) + (pm_float_bits(rounded) << 23));
}

/* ln(1 + f), for 1 + f from sqrt(1/2) to sqrt(2). */
PM_INLINE float pm_log1p(float f)
{
    const float polynomial[] = PM_LOG_POLYNOMIAL;
    return fmaf(pm_horner(polynomial, PM_COUNT(polynomial), f), f * f, f);
}

/* ln x for finite x > 0, to a relative 2e-7, near 1 as well. */
PM_INLINE float pm_log(float x)
{
    const bool subnormal = x < FLT_MIN;
    const uint32_t bits = pm_float_bits(subnormal ? x * 0x1p23f : x);
    const int32_t exponent = (int32_t)(bits - PM_SQRT_HALF_BITS) >> 23;
    const float f = pm_bits_float(bits - ((uint32_t)exponent << 23)) - 1.0f;
    return fmaf((float)(subnormal ? exponent - 23 : exponent), PM_LN_2, pm_log1p(f));
}

PM_INLINE float pm_from_bfloat16(uint16_t bits)
{
    return pm_bits_float((uint32_t)bits << 16);
}

PM_INLINE float pm_from_float16(uint16_t bits)
{
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const uint32_t magnitude = bits & 0x7FFFu;
    const uint32_t exponent_bias = magnitude >= 0x7C00u ? 255 - 31 : 127 - 15;
    const float value = magnitude < 0x400u
                            ? (float)magnitude * 0x1p-24f
                            : pm_bits_float((magnitude << 13) + (exponent_bias << 23));
    return bits >> 15 ? -value : value;
#endif
}

#endif
