/* SipHash-1-3 (Aumasson and Bernstein, 2012): without the salt, no one can make inputs collide. */
#ifndef PM_BASE_SIPHASH_H
#define PM_BASE_SIPHASH_H

#include "base/bytes.h"

typedef struct pm_siphash_salt {
    uint64_t words[2];
} pm_siphash_salt;

static inline uint64_t pm_siphash_rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

/* One round, which takes in `block`. */
static inline void pm_siphash_round(uint64_t v[4], uint64_t block)
{
    v[3] ^= block;
    v[0] += v[1];
    v[2] += v[3];
    v[1] = pm_siphash_rotate(v[1], 13) ^ v[0];
    v[3] = pm_siphash_rotate(v[3], 16) ^ v[2];
    v[0] = pm_siphash_rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = pm_siphash_rotate(v[1], 17) ^ v[2];
    v[3] = pm_siphash_rotate(v[3], 21) ^ v[0];
    v[2] = pm_siphash_rotate(v[2], 32);
    v[0] ^= block;
}

static inline uint64_t pm_siphash(pm_siphash_salt salt, pm_slice input)
{
    uint64_t v[4] = {salt.words[0] ^ 0x736f6d6570736575, salt.words[1] ^ 0x646f72616e646f6d,
                     salt.words[0] ^ 0x6c7967656e657261, salt.words[1] ^ 0x7465646279746573};
    size_t at = 0;
    for (; at + 8 <= input.size; at += 8)
        pm_siphash_round(v, pm_load_little_endian(input.data + at));
    uint64_t last = (uint64_t)input.size << 56;
    for (; at < input.size; at++)
        last |= (uint64_t)pm_bytes(input)[at] << 8 * (at % 8);
    pm_siphash_round(v, last);

    v[2] ^= 0xff;
    for (int i = 0; i < 3; i++)
        pm_siphash_round(v, 0);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

#endif
