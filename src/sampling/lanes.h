/*
 * The vocabulary of the vector code. An instruction set's file defines LANES, includes this,
 * defines the primitives declared here, and then includes passes.h. Arithmetic, shifts and
 * comparisons are the compiler's own vector operators.
 */
#ifndef PM_SAMPLING_LANES_H
#define PM_SAMPLING_LANES_H

#include "prf/vector_philox.h"

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));

VECTOR_INLINE floats load_float16(const uint16_t *from);
VECTOR_INLINE floats load_bfloat16(const uint16_t *from);

/* a * b + c, rounded once. */
VECTOR_INLINE floats fused(floats a, floats b, floats c);

/* a > b ? a : b, so that a NaN in `a` is dropped. */
VECTOR_INLINE floats larger(floats a, floats b);
VECTOR_INLINE words larger_words(words a, words b);

/* The larger of each two neighbours, of `a` and then of `b`. Neither holds NaN. */
VECTOR_INLINE floats pair_maxima(floats a, floats b);

/* Within each four lanes: lanes 0 and 2 of `a` and then of `b`; or lanes 1 and 3. */
VECTOR_INLINE floats even_lanes(floats a, floats b);
VECTOR_INLINE floats odd_lanes(floats a, floats b);

/* Bit i is a[i] >= b[i]. */
VECTOR_INLINE unsigned at_least(floats a, floats b);

/* Moves the lanes whose bits are set to the front. The rest is unspecified. */
VECTOR_INLINE words pack(words lanes, unsigned bits);

/* ---- The same for every instruction set ---- */

VECTOR_INLINE floats splat(float value)
{
    return value - (floats){0};
}

VECTOR_INLINE floats load_floats(const float *from)
{
    return (floats)load_words(from);
}

/* 0, 1, 2, ... */
VECTOR_INLINE ints lane_numbers(void)
{
    static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (ints)load_words(numbers);
}

/* `mask` is the result of a comparison. */
VECTOR_INLINE floats where(ints mask, floats yes, floats no)
{
    return (floats)((mask & (ints)yes) | (~mask & (ints)no));
}

VECTOR_INLINE floats to_floats(ints lanes)
{
    return __builtin_convertvector(lanes, floats);
}

/* Rounds toward zero. */
VECTOR_INLINE ints to_ints(floats lanes)
{
    return __builtin_convertvector(lanes, ints);
}

#endif
