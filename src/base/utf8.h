/* UTF-8: decoding it, checking it, and writing users' text where it must stay text. */
#ifndef PM_BASE_UTF8_H
#define PM_BASE_UTF8_H

#include "base/bytes.h"

typedef struct pm_char {
    uint32_t code;
    uint32_t size; /* In bytes. */
} pm_char;

/* Decodes one character of valid UTF-8. */
static inline pm_char pm_char_at(const void *start)
{
    const uint8_t *at = start;
    if (at[0] < 0x80)
        return (pm_char){at[0], 1};
    if (at[0] < 0xE0)
        return (pm_char){(at[0] & 31u) << 6 | (at[1] & 63u), 2};
    if (at[0] < 0xF0)
        return (pm_char){(at[0] & 15u) << 12 | (at[1] & 63u) << 6 | (at[2] & 63u), 3};
    return (pm_char){(at[0] & 7u) << 18 | (at[1] & 63u) << 12 | (at[2] & 63u) << 6 | (at[3] & 63u),
                     4};
}

static inline bool pm_utf8_is_continuation(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

/* Where the character that holds byte `at` starts. */
static inline size_t pm_utf8_start(pm_slice text, size_t at)
{
    while (pm_utf8_is_continuation(pm_bytes(text)[at]))
        at--;
    return at;
}

/* Reads one character and returns its length, or 0 if `text` does not start with a valid one. */
size_t pm_utf8_read(pm_slice text, uint32_t *code);

/* Writes one character, of at most four bytes, and returns its length. */
static inline size_t pm_utf8_write(char *out, uint32_t code)
{
    static const uint32_t lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    const size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3F));
    out[0] = (char)(lead[length] | code);
    return length;
}

/* The first offset from `at` on that is not ASCII, or the size. */
size_t pm_skip_ascii(pm_slice text, size_t at);

/* The length of the longest prefix that is valid UTF-8. */
size_t pm_utf8_valid_prefix(pm_slice text);

/*
 * Both write control characters, line separators and changes of direction as \u escapes, and bytes
 * that are not UTF-8 as U+FFFD, so what they write is safe on a terminal.
 */
void pm_write_json_string(pm_buffer *out, pm_slice text); /* With its quotes. */
void pm_write_printable(pm_buffer *out, pm_slice text);

#endif
