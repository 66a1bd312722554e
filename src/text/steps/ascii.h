/* The kinds of 64 bytes at once, as bit masks: bit i stands for byte i. */
#ifndef PM_TEXT_STEPS_ASCII_H
#define PM_TEXT_STEPS_ASCII_H

#include "base/array.h"
#include "base/byte_lanes.h"
#include "base/error.h"

enum { PM_ASCII_BLOCK = 64 };

typedef struct pm_ascii_masks {
    uint64_t letters, capitals, digits, apostrophes, slashes, tildes, controls;
    uint64_t spaces, blanks, newlines; /* All white space; U+0020 alone; CR and LF. */
    uint64_t foreign;                  /* Not ASCII. */
} pm_ascii_masks;

/* The block of `text` at `at`. Near the end it is a copy in `padded`, filled up with zeros. */
static inline const uint8_t *pm_block_at(pm_slice text, size_t at, uint8_t padded[PM_ASCII_BLOCK])
{
    if (text.size - at >= PM_ASCII_BLOCK)
        return pm_bytes(text) + at;
    return memcpy(memset(padded, 0, PM_ASCII_BLOCK), text.data + at, text.size - at);
}

/* A mask of that padding. */
static inline uint64_t pm_past_end(pm_slice text, size_t at)
{
    return text.size - at >= PM_ASCII_BLOCK ? 0 : UINT64_MAX << (text.size - at);
}

/* A mask of the block's bytes from `first` to `last`. */
__attribute__((always_inline)) static inline uint64_t pm_bytes_between(const uint8_t *block,
                                                                       uint8_t first, uint8_t last)
{
    typedef int8_t signed_lanes __attribute__((vector_size(sizeof(pm_lanes))));
    uint64_t mask = 0;
    PM_UNROLL
    for (size_t at = 0; at < PM_ASCII_BLOCK; at += sizeof(pm_lanes)) {
        const pm_lanes bytes = pm_load_lanes(block + at);
        /* SSE2 compares only signed bytes, so the range is moved to the top of those. */
        const signed_lanes moved = (signed_lanes)(bytes + (uint8_t)(INT8_MAX - last));
        mask |= pm_lane_bits((pm_lanes)(moved >= (int8_t)(INT8_MAX - (last - first)))) << at;
    }
    return mask;
}

/* Inlined, it works out only the masks that its caller reads. */
__attribute__((always_inline)) static inline pm_ascii_masks pm_ascii_classify(const uint8_t *block)
{
    pm_ascii_masks masks = {0};
    PM_UNROLL
    for (size_t at = 0; at < PM_ASCII_BLOCK; at += sizeof(pm_lanes)) {
        const pm_lanes bytes = pm_load_lanes(block + at);
        masks.letters |= pm_lane_bits((pm_lanes)((bytes | 0x20) - 'a' <= 'z' - 'a')) << at;
        masks.capitals |= pm_lane_bits((pm_lanes)(bytes - 'A' <= 'Z' - 'A')) << at;
        masks.digits |= pm_lane_bits((pm_lanes)(bytes - '0' <= 9)) << at;
        masks.apostrophes |= pm_lane_bits((pm_lanes)(bytes == '\'')) << at;
        masks.slashes |= pm_lane_bits((pm_lanes)(bytes == '/')) << at;
        masks.tildes |= pm_lane_bits((pm_lanes)(bytes == '~')) << at;
        masks.controls |= pm_lane_bits((pm_lanes)((bytes < ' ') | (bytes == 0x7F))) << at;
        masks.newlines |= pm_lane_bits((pm_lanes)((bytes == '\n') | (bytes == '\r'))) << at;
        masks.spaces |= pm_lane_bits((pm_lanes)(bytes - '\t' <= '\r' - '\t')) << at;
        masks.blanks |= pm_lane_bits((pm_lanes)(bytes == ' ')) << at;
        masks.foreign |= pm_lane_bits(bytes) << at;
    }
    masks.spaces |= masks.blanks;
    return masks;
}

/* The first bit of each run of ones. */
static inline uint64_t pm_run_starts(uint64_t mask)
{
    return mask & ~(mask << 1);
}

/* Each run of ones, from its first seed to its end. The seeds lie within the runs. */
static inline uint64_t pm_runs_from(uint64_t seeds, uint64_t runs)
{
    return (((runs + seeds) ^ runs) | seeds) & runs;
}

#endif
