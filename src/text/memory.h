/* Borrowed bytes and growable arrays. */
#ifndef PM_TEXT_MEMORY_H
#define PM_TEXT_MEMORY_H

#include "core/error.h"
#include "core/portable.h"

#include <stdlib.h>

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

/* A hash for tables in memory. Use its high bits. */
static inline uint64_t pm_slice_hash(pm_slice slice)
{
    uint64_t hash = slice.size, tail = 0;
    size_t at = 0;
    for (; at + 8 <= slice.size; at += 8) {
        hash = (hash ^ pm_load_little_endian(slice.data + at)) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 32;
    }
    for (; at < slice.size; at++)
        tail = (tail | slice.data[at]) << 8;
    return (hash ^ tail) * 0x9E3779B97F4A7C15u;
}

/* The logarithm of the size of a hash table that `count` items fill at most half. */
static inline int pm_table_bits(size_t count)
{
    int bits = 1;
    while ((size_t)1 << bits < 2 * count)
        bits++;
    return bits;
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
    const size_t grown = PM_MAX(wanted, *capacity * 2);
    void *moved = grown <= PTRDIFF_MAX / item_size ? realloc(items, grown * item_size) : NULL;
    if (!moved)
        return items;
    *capacity = grown;
    return moved;
}

/* These evaluate their arguments more than once, and yield false if memory ran out. */
#define PM_GROW(array, wanted)                                                                     \
    ((wanted) <= (array).capacity ||                                                               \
     ((array).items =                                                                              \
          pm_vector_grow((array).items, &(array).capacity, wanted, sizeof *(array).items),         \
      (wanted) <= (array).capacity))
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
