/* What the keyed functions share in their AVX2 forms. */
#ifndef PM_PRF_WORDS_AVX2_H
#define PM_PRF_WORDS_AVX2_H

#include "prf/philox.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

/* Philox's blocks at several positions of a text. */
typedef struct text_blocks {
    __m256i lane[4];
} text_blocks;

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

/* Lane (index & 3) of each block. */
AVX2 static inline __m256i select_lane(const text_blocks *words, __m256i index)
{
    const __m256 bit0 = (__m256)_mm256_slli_epi32(index, 31);
    const __m256 bit1 = (__m256)_mm256_slli_epi32(index, 30);
    const __m256 low = _mm256_blendv_ps((__m256)words->lane[0], (__m256)words->lane[1], bit0);
    const __m256 high = _mm256_blendv_ps((__m256)words->lane[2], (__m256)words->lane[3], bit0);
    return (__m256i)_mm256_blendv_ps(low, high, bit1);
}

#endif
