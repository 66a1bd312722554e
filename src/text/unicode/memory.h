/* Borrowed bytes and growable arrays. */
#ifndef PM_TEXT_UNICODE_MEMORY_H
#define PM_TEXT_UNICODE_MEMORY_H

#include "base/error.h"
#include "base/portable.h"

#include <stdlib.h>
#include <sys/mman.h>

typedef struct pm_slice {
    const uint8_t *data;
    size_t size;
} pm_slice;

static inline pm_slice pm_slice_of(const char *string)
{
    return (pm_slice){(const uint8_t *)string, strlen(string)};
}

static inline pm_slice pm_slice_part(pm_slice slice, size_t start, size_t end)
{
    return (pm_slice){slice.data + start, end - start};
}

static inline bool pm_slice_starts_with(pm_slice slice, pm_slice prefix)
{
    return slice.size >= prefix.size &&
           (prefix.size == 0 || memcmp(slice.data, prefix.data, prefix.size) == 0);
}

static inline bool pm_slice_equal(pm_slice a, pm_slice b)
{
    return a.size == b.size && pm_slice_starts_with(a, b);
}

static inline bool pm_slice_is(pm_slice slice, const char *string)
{
    return pm_slice_equal(slice, pm_slice_of(string));
}

/* Eight bytes, the first one lowest. */
static inline uint64_t pm_load_little_endian(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(word) : word;
}

/* 2^64 over the golden ratio: multiplying by it spreads a number over the high bits. */
#define PM_GOLDEN UINT64_C(0x9E3779B97F4A7C15)

/* A hash for tables in memory. Use its high bits. */
static inline uint64_t pm_slice_hash(pm_slice slice)
{
    uint64_t hash = slice.size, tail = 0;
    size_t at = 0;
    for (; at + 8 <= slice.size; at += 8) {
        hash = (hash ^ pm_load_little_endian(slice.data + at)) * PM_GOLDEN;
        hash ^= hash >> 32;
    }
    for (; at < slice.size; at++)
        tail = (tail | slice.data[at]) << 8;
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

/* A set of pairs of bytes. */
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

/* An array that starts zeroed, and ends with free(array.items). */
#define PM_VECTOR(type)                                                                            \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

/* Returns the moved items and raises `capacity`, or returns them as they were. */
static inline void *pm_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    const size_t grown = PM_MAX(wanted, *capacity * 2 + 1);
    void *moved = grown <= PTRDIFF_MAX / item_size ? realloc(items, grown * item_size) : NULL;
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}

/* These evaluate their arguments more than once, and yield false if memory ran out. */
#define PM_GROW(array, wanted)                                                                     \
    (((array).items && (wanted) <= (array).capacity) ||                                            \
     ((array).items = pm_vector_grow((array).items, &(array).capacity, wanted,                     \
                                     sizeof(__typeof__(*(array).items))),                          \
      (array).items && (wanted) <= (array).capacity))
#define PM_PUSH(array, ...)                                                                        \
    (PM_GROW(array, (array).count + 1) && ((array).items[(array).count++] = (__VA_ARGS__), true))

typedef PM_VECTOR(uint8_t) pm_buffer;

static inline bool pm_buffer_append(pm_buffer *buffer, pm_slice bytes)
{
    if (bytes.size == 0)
        return true;
    if (!PM_GROW(*buffer, buffer->count + bytes.size))
        return false;
    memcpy(buffer->items + buffer->count, bytes.data, bytes.size);
    buffer->count += bytes.size;
    return true;
}

static inline pm_slice pm_buffer_slice(const pm_buffer *buffer)
{
    return (pm_slice){buffer->items, buffer->count};
}

static inline pm_status pm_allocated(bool succeeded, pm_error *error)
{
    return succeeded ? PM_OK : PM_FAIL(error, PM_ERR_MEMORY, "the tokenizer ran out of memory");
}

#endif
