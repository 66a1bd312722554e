#define LANES 4
#include "sampling/lanes.h"

#include <arm_neon.h>

VECTOR_INLINE floats load_float16(const uint16_t *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

VECTOR_INLINE floats load_bfloat16(const uint16_t *from)
{
    return (floats)vshll_n_u16(vld1_u16(from), 16);
}

VECTOR_INLINE floats fused(floats a, floats b, floats c)
{
    return vfmaq_f32(c, a, b);
}

/* Not vmaxnmq_f32, which lets a signalling NaN through. */
VECTOR_INLINE floats larger(floats a, floats b)
{
    return where(a > b, a, b);
}

VECTOR_INLINE words larger_words(words a, words b)
{
    return vmaxq_u32(a, b);
}

VECTOR_INLINE floats even_lanes(floats a, floats b)
{
    return vuzp1q_f32(a, b);
}

VECTOR_INLINE floats odd_lanes(floats a, floats b)
{
    return vuzp2q_f32(a, b);
}

VECTOR_INLINE floats pair_maxima(floats a, floats b)
{
    return vpmaxq_f32(a, b);
}

VECTOR_INLINE unsigned at_least(floats a, floats b)
{
    return vaddvq_u32((words)(a >= b) & (words){1, 2, 4, 8});
}

VECTOR_INLINE words pack(words lanes, unsigned bits)
{
    static const words orders[16] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3},
    };
    const words bytes = orders[bits] * 0x04040404 + 0x03020100;
    return (words)vqtbl1q_u8((uint8x16_t)lanes, (uint8x16_t)bytes);
}

#include "sampling/passes.h"

const pm_passes *pm_neon_passes(void)
{
    return &passes;
}
