/* Keyed BLAKE2s-256 (RFC 7693) over whole words, for host and device. */
#ifndef PM_PRF_BLAKE2S_H
#define PM_PRF_BLAKE2S_H

#include "base/portable.h"

#define PM_BLAKE2S_WORDS 8 /* of a key, a state and a digest */
#define PM_BLAKE2S_BLOCK_WORDS 16
#define PM_BLAKE2S_ROUNDS 10

/* The first word of the parameter block: no tree, and a key and a digest of 32 bytes. */
#define PM_BLAKE2S_PARAMETERS 0x01012020u

/* clang-format off */
#define PM_BLAKE2S_IV {0x6A09E667u, 0xBB67AE85u, 0x3C6EF372u, 0xA54FF53Au,                         \
                       0x510E527Fu, 0x9B05688Cu, 0x1F83D9ABu, 0x5BE0CD19u}
/* The order in which each round takes the block's words, one hex digit a word. */
#define PM_BLAKE2S_SCHEDULE {0x0123456789ABCDEFu, 0xEA489FD61C02B753u, 0xB8C052FDAE367194u,        \
                             0x7931DCBE265A40F8u, 0x905724AFE1BC683Du, 0x2C6A0B834D75FE19u,        \
                             0xC51FED4A0763928Bu, 0xDB7EC13950F4862Au, 0x6FE9B308C2D714A5u,        \
                             0xA2847615FB9E3CD0u}
/* clang-format on */

/* Mix `step` of a round: 0 to 3 take the columns of the 4 by 4 words, and 4 to 7 the diagonals. */
PM_INLINE void pm_blake2s_mix(uint32_t v[16], int step, uint32_t x, uint32_t y)
{
    const int slant = step / 4;
    uint32_t *a = &v[step % 4], *b = &v[4 + (step + slant) % 4];
    uint32_t *c = &v[8 + (step + 2 * slant) % 4], *d = &v[12 + (step + 3 * slant) % 4];
    *d = pm_rotate_right(*d ^ (*a += *b + x), 16);
    *b = pm_rotate_right(*b ^ (*c += *d), 12);
    *d = pm_rotate_right(*d ^ (*a += *b + y), 8);
    *b = pm_rotate_right(*b ^ (*c += *d), 7);
}

/* `bytes` counts all the input so far, this block's included and its padding left out. */
PM_INLINE void pm_blake2s_compress(uint32_t state[PM_BLAKE2S_WORDS],
                                   const uint32_t block[PM_BLAKE2S_BLOCK_WORDS], uint32_t bytes,
                                   bool is_last)
{
    const uint32_t iv[] = PM_BLAKE2S_IV;
    const uint64_t schedule[] = PM_BLAKE2S_SCHEDULE;
    uint32_t v[16];
    PM_UNROLL
    for (int i = 0; i < PM_BLAKE2S_WORDS; i++) {
        v[i] = state[i];
        v[i + 8] = iv[i];
    }
    v[12] ^= bytes;
    v[14] ^= is_last ? UINT32_MAX : 0;
    PM_UNROLL
    for (int round = 0; round < PM_BLAKE2S_ROUNDS; round++) {
        PM_UNROLL
        for (int step = 0; step < 8; step++) {
            const uint64_t pair = schedule[round] >> (56 - 8 * step);
            pm_blake2s_mix(v, step, block[pair >> 4 & 15], block[pair & 15]);
        }
    }
    PM_UNROLL
    for (int i = 0; i < PM_BLAKE2S_WORDS; i++)
        state[i] ^= v[i] ^ v[i + 8];
}

#endif
