/* Seeded randomness for tests (SplitMix64): the same on every machine. */
#ifndef PM_TESTS_DICE_H
#define PM_TESTS_DICE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct dice {
    uint64_t state;
} dice;

static inline uint64_t roll_bits(dice *from)
{
    uint64_t bits = from->state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

/* From 0 to sides - 1. */
static inline int32_t roll(dice *from, int32_t sides)
{
    return (int32_t)(roll_bits(from) % (uint64_t)sides);
}

static inline bool one_in(dice *from, int32_t sides)
{
    return roll(from, sides) == 0;
}

/* From 0 up to, but not including, 1. */
static inline float roll_fraction(dice *from)
{
    return (float)(roll_bits(from) >> 40) * 0x1p-24f;
}

#define ROLL_ONE_OF(from, array) ((array)[roll(from, sizeof(array) / sizeof *(array))])

#endif
