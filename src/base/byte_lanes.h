/* Sixteen bytes at once, in the vectors that every processor has. */
#ifndef PM_BASE_BYTE_LANES_H
#define PM_BASE_BYTE_LANES_H

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t pm_lanes __attribute__((vector_size(16)));

static inline pm_lanes pm_load_lanes(const void *bytes)
{
    pm_lanes lanes;
    memcpy(&lanes, bytes, sizeof lanes);
    return lanes;
}

/* The top bit of each lane. */
static inline uint64_t pm_lane_bits(pm_lanes lanes)
{
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)lanes);
#else
    const uint64_t tops = 0x8080808080808080u, gather = 0x0002040810204081u;
    const uint8_t *bytes = (const uint8_t *)&lanes;
    return (pm_load_little_endian(bytes) & tops) * gather >> 56 |
           (pm_load_little_endian(bytes + 8) & tops) * gather >> 56 << 8;
#endif
}

#endif
