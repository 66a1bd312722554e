/* Runs of bytes: borrowed (pm_slice) and growing (pm_buffer). */
#ifndef PM_BASE_BYTES_H
#define PM_BASE_BYTES_H

#include "base/portable.h"

/* Not terminated, and may hold NUL. `data` is NULL for something that is absent. */
typedef struct pm_slice {
    const char *data;
    size_t size;
} pm_slice;

/*
 * Starts zeroed. When memory runs out an append is dropped and `failed` stays set until the next
 * clear, so a writer appends freely and checks once.
 */
typedef struct pm_buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
    bool is_secret; /* It may hold a key, so memory is wiped before it is given back. */
} pm_buffer;

char *pm_buffer_grow(pm_buffer *buffer, size_t extra);

/* Makes room for `extra` more bytes and returns where they go, or NULL. The caller adds to size. */
static inline char *pm_buffer_reserve(pm_buffer *buffer, size_t extra)
{
    const bool fits = buffer->data && extra <= buffer->capacity - buffer->size;
    return fits ? buffer->data + buffer->size : pm_buffer_grow(buffer, extra);
}

static inline bool pm_buffer_append(pm_buffer *buffer, const void *data, size_t size)
{
    char *room = pm_buffer_reserve(buffer, size);
    if (room && size > 0) {
        memcpy(room, data, size);
        buffer->size += size;
    }
    return room != NULL;
}

static inline bool pm_buffer_put(pm_buffer *buffer, pm_slice bytes)
{
    return pm_buffer_append(buffer, bytes.data, bytes.size);
}

static inline bool pm_buffer_puts(pm_buffer *buffer, const char *string)
{
    return pm_buffer_append(buffer, string, strlen(string));
}

void pm_buffer_integer(pm_buffer *buffer, uint64_t value);

/* A finite number, with the 17 digits that read back as the same double. It never looks whole. */
void pm_buffer_real(pm_buffer *buffer, double value);

/* Leaves a NUL after the contents, which size does not count. */
__attribute__((format(printf, 2, 3))) void pm_buffer_printf(pm_buffer *buffer, const char *format,
                                                            ...);

/* Empties the buffer. Memory that one huge record took is given back. */
void pm_buffer_clear(pm_buffer *buffer);
void pm_buffer_free(pm_buffer *buffer);

static inline pm_slice pm_buffer_slice(const pm_buffer *buffer)
{
    return (pm_slice){buffer->data ? buffer->data : "", buffer->size};
}

static inline pm_slice pm_slice_of(const char *string)
{
    return (pm_slice){string, strlen(string)};
}

static inline pm_slice pm_slice_between(const char *start, const char *end)
{
    return (pm_slice){start, (size_t)(end - start)};
}

static inline pm_slice pm_slice_part(pm_slice slice, size_t start, size_t end)
{
    return (pm_slice){slice.data + start, end - start};
}

/* For code that compares bytes or looks them up: `char` may be signed. */
static inline const uint8_t *pm_bytes(pm_slice slice)
{
    return (const uint8_t *)slice.data;
}

static inline const char *pm_slice_end(pm_slice slice)
{
    return slice.data + slice.size;
}

/* What follows the first `count` bytes, which must exist. */
static inline pm_slice pm_slice_after(pm_slice slice, size_t count)
{
    return (pm_slice){slice.data + count, slice.size - count};
}

static inline bool pm_slice_equal(pm_slice a, pm_slice b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool pm_slice_is(pm_slice slice, const char *string)
{
    return pm_slice_equal(slice, pm_slice_of(string));
}

/* The same, but a letter matches in either case. */
bool pm_slice_is_any_case(pm_slice slice, const char *string);

static inline bool pm_slice_has_prefix(pm_slice slice, pm_slice prefix)
{
    return slice.size >= prefix.size && pm_slice_equal((pm_slice){slice.data, prefix.size}, prefix);
}

static inline bool pm_slice_starts(pm_slice slice, const char *prefix)
{
    return pm_slice_has_prefix(slice, pm_slice_of(prefix));
}

/* Whether `name` ends with `suffix`, in either case. */
bool pm_has_suffix(pm_slice name, const char *suffix);

/* Eight bytes, the first one lowest. */
static inline uint64_t pm_load_little_endian(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap64(word) : word;
}

static inline bool pm_is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* What may stand between and around the numbers of a list in a file: a column, a row or JSON. */
static inline bool pm_is_list_punctuation(char c)
{
    return pm_is_space(c) || c == ',' || c == '[' || c == ']';
}

static inline bool pm_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The value of a hexadecimal digit, or -1. */
static inline int pm_hex_digit(int c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    return (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : -1;
}

/* Writes two lower-case digits for each byte, and a NUL. */
void pm_hex(char *out, const void *bytes, size_t size);

/* Drops white space, no-break spaces and byte-order marks from the start, or from both ends. */
pm_slice pm_slice_trim_start(pm_slice slice);
pm_slice pm_slice_trim(pm_slice slice);

/* Where `string` first occurs, or NULL. */
const char *pm_slice_find(pm_slice slice, const char *string);

/* How often `byte` occurs. */
size_t pm_slice_count(pm_slice slice, char byte);

#endif
