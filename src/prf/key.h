/* A key. Wipe each copy. */
#ifndef PM_PRF_KEY_H
#define PM_PRF_KEY_H

#include "base/portable.h"

#define PM_RAW_KEY_SIZE 8
#define PM_MAX_KEY_SIZE 32
#define PM_MAX_LISTED_KEYS 128

typedef union pm_key {
    /* The bytes as big-endian numbers, and then zeros. A raw key is the first of them. */
    uint64_t limbs[PM_MAX_KEY_SIZE / 8];
    /* In a mark of version 2, or of SGLang's: the hash's state after the key. */
    uint32_t absorbed[PM_MAX_KEY_SIZE / 4];
} pm_key;

typedef struct pm_key_list {
    const int64_t *items;
    size_t count;
} pm_key_list;

static inline pm_key pm_key_of_bytes(const uint8_t *bytes, size_t size)
{
    pm_key key = {{0}};
    for (size_t i = 0; i < size; i++)
        key.limbs[i / 8] = key.limbs[i / 8] << 8 | bytes[i];
    return key;
}

#endif
