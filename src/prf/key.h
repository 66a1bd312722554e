/* A key. Wipe each copy. */
#ifndef PM_PRF_KEY_H
#define PM_PRF_KEY_H

#include "base/portable.h"

#define PM_RAW_KEY_SIZE 8
#define PM_MAX_KEY_SIZE 32

/* The bytes as big-endian numbers, and then zeros. A raw key is the first of them. */
typedef struct pm_key {
    uint64_t limbs[PM_MAX_KEY_SIZE / 8];
} pm_key;

static inline pm_key pm_key_of_bytes(const uint8_t *bytes, size_t size)
{
    pm_key key = {{0}};
    for (size_t i = 0; i < size; i++)
        key.limbs[i / 8] = key.limbs[i / 8] << 8 | bytes[i];
    return key;
}

#endif
