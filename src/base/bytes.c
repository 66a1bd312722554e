#define _GNU_SOURCE /* For memmem. */
#include "base/bytes.h"

#include <math.h>
#include <openssl/crypto.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MIN_CAPACITY = 256, MAX_IDLE_CAPACITY = 8 << 20 };

/* realloc may leave the old bytes behind. */
static char *move_secret(const pm_buffer *buffer, size_t capacity)
{
    char *moved = malloc(capacity);
    if (moved && buffer->data) {
        memcpy(moved, buffer->data, buffer->size);
        OPENSSL_cleanse(buffer->data, buffer->capacity);
        free(buffer->data);
    }
    return moved;
}

char *pm_buffer_grow(pm_buffer *buffer, size_t extra)
{
    const size_t capacity =
        PM_MAX(buffer->size + extra, buffer->capacity + buffer->capacity / 4 + MIN_CAPACITY);
    char *data = NULL;
    if (extra < SIZE_MAX / 2)
        data = buffer->is_secret ? move_secret(buffer, capacity) : realloc(buffer->data, capacity);
    if (!data) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void pm_buffer_integer(pm_buffer *buffer, uint64_t value)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    pm_buffer_append(buffer, digits + start, sizeof digits - start);
    if (buffer->is_secret)
        OPENSSL_cleanse(digits, sizeof digits);
}

/*
 * What "%.17g" writes, for the sizes that nearly all results have, in exact integer arithmetic.
 * printf would take a fifteenth of the time of a whole scan.
 */
static bool write_common_real(pm_buffer *buffer, double value)
{
#ifdef __SIZEOF_INT128__
    if (fabs(value) < 1e-4 || fabs(value) >= 1e9)
        return false;
    int exponent;
    __uint128_t scaled = (uint64_t)(frexp(fabs(value), &exponent) * 0x1p53);
    const int shift = 53 - exponent;
    int decimals = 0;
    for (; scaled < (__uint128_t)10000000000000000U << shift; decimals++)
        scaled *= 10;
    const __uint128_t half = (__uint128_t)1 << (shift - 1);
    uint64_t digits = (uint64_t)((scaled + half - 1 + (scaled >> shift & 1)) >> shift);
    for (; decimals > 1 && digits % 10 == 0; decimals--)
        digits /= 10;

    char text[32];
    size_t start = sizeof text;
    for (; digits > 0 || decimals >= 0; digits /= 10) {
        text[--start] = (char)('0' + digits % 10);
        if (--decimals == 0)
            text[--start] = '.';
    }
    if (value < 0)
        text[--start] = '-';
    pm_buffer_append(buffer, text + start, sizeof text - start);
    return true;
#else
    (void)buffer;
    (void)value;
    return false;
#endif
}

void pm_buffer_real(pm_buffer *buffer, double value)
{
    if (!write_common_real(buffer, value))
        pm_buffer_printf(buffer, value == floor(value) ? "%.1f" : "%.17g", value + 0.0);
}

void pm_buffer_printf(pm_buffer *buffer, const char *format, ...)
{
    size_t needed = 64;
    while (pm_buffer_reserve(buffer, needed)) {
        const size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        const size_t length =
            (size_t)vsnprintf(buffer->data + buffer->size, room, format, arguments);
        va_end(arguments);
        if (length < room) {
            buffer->size += length;
            return;
        }
        needed = length == SIZE_MAX ? length : length + 1;
    }
}

void pm_buffer_clear(pm_buffer *buffer)
{
    if (buffer->capacity > MAX_IDLE_CAPACITY)
        pm_buffer_free(buffer);
    buffer->size = 0;
    buffer->failed = false;
}

void pm_buffer_free(pm_buffer *buffer)
{
    if (buffer->is_secret && buffer->data)
        OPENSSL_cleanse(buffer->data, buffer->capacity);
    free(buffer->data);
    *buffer = (pm_buffer){.is_secret = buffer->is_secret};
}

void pm_hex(char *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        snprintf(out + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
}

bool pm_slice_is_any_case(pm_slice slice, const char *string)
{
    return slice.size == strlen(string) && strncasecmp(slice.data, string, slice.size) == 0;
}

const char *pm_slice_find(pm_slice slice, const char *string)
{
    return memmem(slice.data, slice.size, string, strlen(string));
}

bool pm_has_suffix(pm_slice name, const char *suffix)
{
    const size_t size = strlen(suffix);
    return name.size >= size &&
           pm_slice_is_any_case(pm_slice_after(name, name.size - size), suffix);
}

static bool is_visible_ascii(char c)
{
    return c > ' ' && c <= '~';
}

/* The length of the padding character that `slice` starts with, or 0. */
static size_t padding_length(pm_slice slice)
{
    if (slice.size == 0 || is_visible_ascii(slice.data[0]))
        return 0;
    if (pm_is_space(slice.data[0]))
        return 1;
    if (pm_slice_starts(slice, "\xC2\xA0"))
        return 2;
    return pm_slice_starts(slice, "\xEF\xBB\xBF") ? 3 : 0;
}

pm_slice pm_slice_trim_start(pm_slice slice)
{
    for (size_t length; (length = padding_length(slice)) > 0;)
        slice = pm_slice_after(slice, length);
    return slice;
}

pm_slice pm_slice_trim(pm_slice slice)
{
    slice = pm_slice_trim_start(slice);
    if (slice.size > 0 && is_visible_ascii(pm_slice_end(slice)[-1]))
        return slice;
    for (size_t length = 1; length <= 3 && length <= slice.size; length++) {
        if (padding_length(pm_slice_after(slice, slice.size - length)) == length) {
            slice.size -= length;
            length = 0;
        }
    }
    return slice;
}

size_t pm_slice_count(pm_slice slice, char byte)
{
    size_t count = 0;
    const char *end = pm_slice_end(slice);
    for (const char *at = slice.data; (at = memchr(at, byte, (size_t)(end - at))); at++)
        count++;
    return count;
}
