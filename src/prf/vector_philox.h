/*
 * Philox in vectors, for marking and for detection. A file that includes this has defined LANES,
 * the number of 32-bit words in a vector, and is compiled for an instruction set that has as many.
 */
#ifndef PM_PRF_VECTOR_PHILOX_H
#define PM_PRF_VECTOR_PHILOX_H

#include "prf/philox.h"

#if defined(__aarch64__)
#include <arm_neon.h>
#elif defined(__x86_64__)
#include <immintrin.h>
#endif

#define VECTOR_INLINE static inline __attribute__((always_inline))

typedef uint32_t words __attribute__((vector_size(4 * LANES)));
typedef uint64_t wides __attribute__((vector_size(4 * LANES))); /* half as many lanes */

VECTOR_INLINE words load_words(const void *from)
{
    words lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

VECTOR_INLINE void store_words(void *to, words lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

/* The whole product of each lane's low half and `factor`. */
VECTOR_INLINE wides multiply_low_halves(wides lanes, uint32_t factor)
{
#if defined(__aarch64__)
    return (wides)vmull_n_u32(vmovn_u64((uint64x2_t)lanes), factor);
#elif LANES == 16
    return (wides)_mm512_mul_epu32((__m512i)lanes, _mm512_set1_epi64(factor));
#elif LANES == 8
    return (wides)_mm256_mul_epu32((__m256i)lanes, _mm256_set1_epi64x(factor));
#else
    return (lanes & UINT32_MAX) * factor;
#endif
}

/*
 * A pm_block for each 64-bit lane. A word travels in the low half, where the multiplier wants it.
 * What gathers in the high half is never used.
 */
typedef struct blocks {
    wides lane[4];
} blocks;

/* Philox is one long chain of these, so callers take several vectors through it side by side. */
VECTOR_INLINE void philox_round(blocks *state, wides key0, wides key1)
{
    wides *lane = state->lane;
    const wides product0 = multiply_low_halves(lane[0], PM_PHILOX_M0);
    const wides product1 = multiply_low_halves(lane[2], PM_PHILOX_M1);
    lane[0] = product1 >> 32 ^ (lane[1] ^ key0);
    lane[1] = product1;
    lane[2] = product0 >> 32 ^ (lane[3] ^ key1);
    lane[3] = product0;
}

/* A vector of words fills two of blocks: one with its even lanes, and one with its odd ones. */
enum { EVEN, ODD, PARITIES };

VECTOR_INLINE wides of_parity(words lanes, int parity)
{
    return (wides)lanes >> parity * 32;
}

VECTOR_INLINE words interleave(wides even, wides odd)
{
    return (words)((even & UINT32_MAX) | odd << 32);
}

#endif
