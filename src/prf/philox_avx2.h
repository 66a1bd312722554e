/*
 * Philox at eight positions of a text, each under a key of its own.
 *
 * Each 32-bit value sits in the low half of a 64-bit lane, where the widening multiply wants it,
 * and the high halves hold junk. So a vector holds four positions: the even ones or the odd ones.
 */
#ifndef PM_PRF_PHILOX_AVX2_H
#define PM_PRF_PHILOX_AVX2_H

#include "prf/philox.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

enum { EVEN, ODD, PARITIES };

typedef struct four_blocks {
    __m256i lane[4];
} four_blocks;

typedef struct four_keys {
    __m256i low, high;
} four_keys;

AVX2 static inline __m256i splat(uint32_t value)
{
    return _mm256_set1_epi32((int)value);
}

AVX2 static inline __m256i load(const int32_t *tokens)
{
    return _mm256_loadu_si256((const __m256i *)tokens);
}

AVX2 static inline void store(uint32_t *out, __m256i words)
{
    _mm256_storeu_si256((__m256i *)out, words);
}

/* All eight positions in order. */
AVX2 static inline __m256i interleave(__m256i even, __m256i odd)
{
    return _mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xAA);
}

/* pm_philox. The two parities advance together, to hide the latency of the multiplies. */
AVX2 static inline void philox(four_blocks state[PARITIES], const four_keys first[PARITIES])
{
    four_keys key[PARITIES] = {first[EVEN], first[ODD]};
    PM_UNROLL
    for (int round = 0; round < PM_PHILOX_ROUNDS; round++) {
        PM_UNROLL
        for (int parity = EVEN; parity < PARITIES; parity++) {
            __m256i *lane = state[parity].lane;
            const __m256i product0 = _mm256_mul_epu32(lane[0], splat(PM_PHILOX_M0));
            const __m256i product1 = _mm256_mul_epu32(lane[2], splat(PM_PHILOX_M1));
            lane[0] = _mm256_srli_epi64(product1, 32) ^ (lane[1] ^ key[parity].low);
            lane[1] = product1;
            lane[2] = _mm256_srli_epi64(product0, 32) ^ (lane[3] ^ key[parity].high);
            lane[3] = product0;
            key[parity].low = _mm256_add_epi32(key[parity].low, splat(PM_PHILOX_W0));
            key[parity].high = _mm256_add_epi32(key[parity].high, splat(PM_PHILOX_W1));
        }
    }
}

/* Lane (index & 3) of each block. */
AVX2 static inline __m256i select_lane(const four_blocks *words, __m256i index)
{
    const __m256 bit0 = (__m256)_mm256_slli_epi32(index, 31);
    const __m256 bit1 = (__m256)_mm256_slli_epi32(index, 30);
    const __m256 low = _mm256_blendv_ps((__m256)words->lane[0], (__m256)words->lane[1], bit0);
    const __m256 high = _mm256_blendv_ps((__m256)words->lane[2], (__m256)words->lane[3], bit0);
    return (__m256i)_mm256_blendv_ps(low, high, bit1);
}

#endif
