/*
 * Philox, its streams, and the keyed function `philox4x32-10-v1`, for host and device.
 * Marked text depends on every bit here: nothing in this file may ever change its result.
 */
#ifndef PM_PRF_PHILOX_H
#define PM_PRF_PHILOX_H

#include "prf/context.h"
#include "prf/prf.h"

#define PM_PHILOX_ROUNDS 10
#define PM_PHILOX_M0 0xD2511F53u
#define PM_PHILOX_M1 0xCD9E8D57u
#define PM_PHILOX_W0 0x9E3779B9u
#define PM_PHILOX_W1 0xBB67AE85u

/* Tags that keep the four uses of Philox apart. */
#define PM_DOMAIN_CONTEXT 0x574D4358u
#define PM_DOMAIN_TOKEN 0x574D544Bu
#define PM_DOMAIN_FALLBACK 0x504D4642u
#define PM_DOMAIN_ROUTING 0x504D5254u

typedef struct pm_block {
    uint32_t lane[4];
} pm_block;

/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011). */
PM_INLINE pm_block pm_philox(pm_block counter, uint32_t key0, uint32_t key1)
{
    PM_UNROLL
    for (int round = 0; round < PM_PHILOX_ROUNDS; round++) {
        const uint64_t product0 = (uint64_t)PM_PHILOX_M0 * counter.lane[0];
        const uint64_t product1 = (uint64_t)PM_PHILOX_M1 * counter.lane[2];
        counter.lane[0] = (uint32_t)(product1 >> 32) ^ counter.lane[1] ^ key0;
        counter.lane[1] = (uint32_t)product1;
        counter.lane[2] = (uint32_t)(product0 >> 32) ^ counter.lane[3] ^ key1;
        counter.lane[3] = (uint32_t)product0;
        key0 += PM_PHILOX_W0;
        key1 += PM_PHILOX_W1;
    }
    return counter;
}

/* One step's randomness: a word for every token. It reveals the key, so treat it as one. */
typedef struct pm_stream {
    uint32_t counter[3]; /* lanes 1 to 3; lane 0 is the group of four tokens */
    uint32_t key[2];
    pm_prf_version version; /* how the words become noise */
} pm_stream;

/* The stream of a marked step under version 1. `context` holds `width` tokens, oldest first. */
PM_INLINE pm_stream pm_keyed_stream(uint64_t key, const int32_t *context, int32_t width)
{
    const uint32_t key0 = (uint32_t)key, key1 = (uint32_t)(key >> 32);
    pm_block state = {{PM_DOMAIN_CONTEXT, (uint32_t)width, 0, 0}};
    for (int32_t offset = 0; offset < width; offset += 4) {
        PM_UNROLL
        for (int32_t i = 0; i < 4; i++)
            state.lane[i] ^= offset + i < width ? (uint32_t)context[offset + i] : ~(uint32_t)i;
        state = pm_philox(state, key0 ^ (uint32_t)offset, key1);
    }
    const pm_stream stream = {{state.lane[0], state.lane[1], state.lane[2]},
                              {key0 ^ state.lane[3], key1 ^ PM_DOMAIN_TOKEN},
                              PM_PRF_V1};
    return stream;
}

/* A stream that follows from a request's seed alone, never from the watermark key. */
PM_INLINE pm_stream pm_seeded_stream(pm_prf_version version, uint64_t seed, uint32_t position,
                                     uint32_t domain)
{
    const pm_stream stream = {
        {position, 0, domain}, {(uint32_t)seed, (uint32_t)(seed >> 32)}, version};
    return stream;
}

/* The words of tokens 4 * group to 4 * group + 3. */
PM_INLINE pm_block pm_stream_group(const pm_stream *stream, uint32_t group)
{
    const pm_block counter = {{group, stream->counter[0], stream->counter[1], stream->counter[2]}};
    return pm_philox(counter, stream->key[0], stream->key[1]);
}

/* Lane `index` mod 4. It selects, since an index would move the block out of a GPU's registers. */
PM_INLINE uint32_t pm_block_lane(pm_block block, int32_t index)
{
    const uint32_t even = index & 2 ? block.lane[2] : block.lane[0];
    const uint32_t odd = index & 2 ? block.lane[3] : block.lane[1];
    return index & 1 ? odd : even;
}

PM_INLINE uint32_t pm_stream_word(const pm_stream *stream, int32_t token)
{
    return pm_block_lane(pm_stream_group(stream, (uint32_t)token >> 2), token);
}

/* The word's top 24 bits as a float strictly between 0 and 1. */
PM_INLINE float pm_uniform(uint32_t word)
{
    return pm_bits_float(pm_float_bits((float)((word >> 8) + 1) * 0x1p-24f) - 1);
}

#endif
