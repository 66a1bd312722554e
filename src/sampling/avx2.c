#define LANES 8
#include "sampling/lanes.h"

#include <immintrin.h>

VECTOR_INLINE floats load_float16(const uint16_t *from)
{
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

VECTOR_INLINE floats load_bfloat16(const uint16_t *from)
{
    return (floats)((words)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)) << 16);
}

VECTOR_INLINE floats fused(floats a, floats b, floats c)
{
    return _mm256_fmadd_ps(a, b, c);
}

VECTOR_INLINE floats larger(floats a, floats b)
{
    return _mm256_max_ps(a, b);
}

VECTOR_INLINE words larger_words(words a, words b)
{
    return (words)_mm256_max_epu32((__m256i)a, (__m256i)b);
}

VECTOR_INLINE floats even_lanes(floats a, floats b)
{
    return _mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0));
}

VECTOR_INLINE floats odd_lanes(floats a, floats b)
{
    return _mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
}

VECTOR_INLINE floats pair_maxima(floats a, floats b)
{
    const floats by_halves = larger(even_lanes(a, b), odd_lanes(a, b));
    return (floats)_mm256_permute4x64_pd((__m256d)by_halves, _MM_SHUFFLE(3, 1, 2, 0));
}

VECTOR_INLINE unsigned at_least(floats a, floats b)
{
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GE_OQ));
}

/* For each mask, the numbers of its set bits in order, four bits each. */
#define NTH(mask, bit)                                                                             \
    ((uint32_t)((mask) >> (bit)&1) * (bit) << 4 * __builtin_popcount((mask) % (1 << (bit))))
#define ORDER(m) (NTH(m, 1) | NTH(m, 2) | NTH(m, 3) | NTH(m, 4) | NTH(m, 5) | NTH(m, 6) | NTH(m, 7))
#define ORDERS_4(m) ORDER(m), ORDER((m) + 1), ORDER((m) + 2), ORDER((m) + 3)
#define ORDERS_16(m) ORDERS_4(m), ORDERS_4((m) + 4), ORDERS_4((m) + 8), ORDERS_4((m) + 12)
#define ORDERS_64(m) ORDERS_16(m), ORDERS_16((m) + 16), ORDERS_16((m) + 32), ORDERS_16((m) + 48)
static const uint32_t orders[256] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128), ORDERS_64(192)};

VECTOR_INLINE words pack(words lanes, unsigned bits)
{
    const words order = ((words){0} + orders[bits]) >> (words)lane_numbers() * 4;
    return (words)_mm256_permutevar8x32_epi32((__m256i)lanes, (__m256i)order);
}

#include "sampling/passes.h"

const pm_passes *pm_avx2_passes(void)
{
    return &passes;
}
