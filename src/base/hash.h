/* What hash tables share. */
#ifndef PM_BASE_HASH_H
#define PM_BASE_HASH_H

#include "base/bytes.h"

#include <stdlib.h>
#include <sys/mman.h>

/* 2^64 over the golden ratio: multiplying by it spreads a number over the high bits. */
#define PM_GOLDEN UINT64_C(0x9E3779B97F4A7C15)

/* A hash for tables in memory. Use its high bits. */
static inline uint64_t pm_slice_hash(pm_slice slice)
{
    uint64_t hash = slice.size * PM_GOLDEN, tail = 0;
    for (size_t at = 0; at + 8 < slice.size; at += 8) {
        hash = (hash ^ pm_load_little_endian(slice.data + at)) * PM_GOLDEN;
        hash ^= hash >> 32;
    }
    if (slice.size >= 8)
        tail = pm_load_little_endian(pm_slice_end(slice) - 8);
    else
        for (size_t at = 0; at < slice.size; at++)
            tail = tail << 8 | pm_bytes(slice)[at];
    return (hash ^ tail) * PM_GOLDEN;
}

/* The logarithm of the size of a hash table that `count` items fill at most half. */
static inline int pm_table_bits(size_t count)
{
    int bits = 1;
    while ((size_t)1 << bits < 2 * count)
        bits++;
    return bits;
}

/*
 * malloc for a table that is read at random. A large one asks for huge pages: with small ones,
 * finding the page takes longer than the read itself.
 */
static inline void *pm_table_alloc(size_t size)
{
    const size_t cache_line = 64, huge_page = 2 << 20;
    const size_t alignment = size < huge_page / 4 ? cache_line : huge_page;
    size += -size % alignment;
    void *table = aligned_alloc(alignment, size);
#ifdef MADV_HUGEPAGE
    if (table && alignment == huge_page)
        madvise(table, size, MADV_HUGEPAGE);
#endif
    return table;
}

/* Gives an empty PM_ARRAY such memory, which also takes far fewer page faults to fill. */
#define PM_TABLE_RESERVE(array, wanted)                                                            \
    (((array).items = pm_table_alloc((wanted) * sizeof *(array).items)) &&                         \
     ((array).capacity = (wanted), true))

#endif
