/* A set of pairs of bytes. */
#ifndef PM_TEXT_UNICODE_BYTE_PAIRS_H
#define PM_TEXT_UNICODE_BYTE_PAIRS_H

#include "base/portable.h"

typedef struct pm_byte_pairs {
    uint64_t bits[256][4];
} pm_byte_pairs;

static inline void pm_byte_pairs_add(pm_byte_pairs *set, uint8_t first, uint8_t second)
{
    set->bits[first][second / 64] |= (uint64_t)1 << second % 64;
}

static inline bool pm_byte_pairs_have(const pm_byte_pairs *set, uint8_t first, uint8_t second)
{
    return set->bits[first][second / 64] >> second % 64 & 1;
}

#endif
