/* Reads decimal digits eight at a time, since the lengths of ids defeat branch prediction. */
#ifndef PM_BASE_DIGITS_H
#define PM_BASE_DIGITS_H

#include "base/bytes.h"

#define PM_EACH_BYTE 0x0101010101010101U

/* The next eight bytes, the first lowest, with digits as 0 to 9. Past `end` there is no digit. */
static inline uint64_t pm_digits_load(const char *at, const char *end)
{
    uint64_t word = 0;
    if (end - at >= 8)
        memcpy(&word, at, 8);
    else
        memcpy(&word, at, (size_t)(end - at));
    return pm_load_little_endian(&word) ^ '0' * PM_EACH_BYTE;
}

/* How many digits the word starts with, 0 to 8. */
static inline unsigned pm_digits_count(uint64_t word)
{
    const uint64_t above_nine = (word | (word + 6 * PM_EACH_BYTE)) & 0xF0 * PM_EACH_BYTE;
    return above_nine ? (unsigned)__builtin_ctzll(above_nine) / 8 : 8;
}

/* The value of its first `count` digits, 1 to 8. Each step joins neighbours. */
static inline uint64_t pm_digits_value(uint64_t word, unsigned count)
{
    word <<= 64 - 8 * count;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
    return (word * 10000 + (word >> 32)) & 0xFFFFFFFFU;
}

#endif
