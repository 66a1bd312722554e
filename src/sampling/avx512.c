#define LANES 16
#include "sampling/lanes.h"

#include <immintrin.h>

VECTOR_INLINE floats load_float16(const uint16_t *from)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

VECTOR_INLINE floats load_bfloat16(const uint16_t *from)
{
    return (floats)((words)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)) << 16);
}

VECTOR_INLINE floats fused(floats a, floats b, floats c)
{
    return _mm512_fmadd_ps(a, b, c);
}

VECTOR_INLINE floats larger(floats a, floats b)
{
    return _mm512_max_ps(a, b);
}

VECTOR_INLINE words larger_words(words a, words b)
{
    return (words)_mm512_max_epu32((__m512i)a, (__m512i)b);
}

VECTOR_INLINE floats even_lanes(floats a, floats b)
{
    return _mm512_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0));
}

VECTOR_INLINE floats odd_lanes(floats a, floats b)
{
    return _mm512_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
}

VECTOR_INLINE floats pair_maxima(floats a, floats b)
{
    const ints even = lane_numbers() * 2;
    return _mm512_max_ps(_mm512_permutex2var_ps(a, (__m512i)even, b),
                         _mm512_permutex2var_ps(a, (__m512i)(even + 1), b));
}

VECTOR_INLINE unsigned at_least(floats a, floats b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
}

/* In a register: the form that stores is microcoded, and very slow, on Zen 4. */
VECTOR_INLINE words pack(words lanes, unsigned bits)
{
    return (words)_mm512_mask_compress_epi32((__m512i)lanes, (__mmask16)bits, (__m512i)lanes);
}

#include "sampling/passes.h"

const pm_passes *pm_avx512_passes(void)
{
    return &passes;
}
