#include "text/unicode/properties.h"

enum { PROPERTY_BITS = 9, PROPERTY_MASK = (1 << PROPERTY_BITS) - 1 };

/* Runs of equal properties: the first character, above the properties. */
static const uint32_t runs[] = {
#include "text/unicode/table.inc"
};

void pm_unicode_init(pm_unicode *unicode)
{
    size_t run = 0;
    for (uint32_t code = 0; code < PM_COUNT(unicode->properties); code++) {
        run += runs[run + 1] >> PROPERTY_BITS == code;
        unicode->properties[code] = runs[run] & PROPERTY_MASK;
    }
}

uint32_t pm_unicode_search(uint32_t code)
{
    size_t first = 0;
    for (size_t count = PM_COUNT(runs); count > 1; count -= count / 2)
        first += runs[first + count / 2] >> PROPERTY_BITS <= code ? count / 2 : 0;
    return runs[first] & PROPERTY_MASK;
}

size_t pm_skip_ascii(pm_slice text, size_t at)
{
    for (; at + 8 <= text.size; at += 8) {
        const uint64_t high_bits = pm_load_little_endian(text.data + at) & 0x8080808080808080u;
        if (high_bits)
            return at + (size_t)__builtin_ctzll(high_bits) / 8;
    }
    while (at < text.size && text.data[at] < 0x80)
        at++;
    return at;
}

/* The size of the valid sequence of several bytes at `at`, or 0. */
static size_t sequence_size(const uint8_t *at, size_t room)
{
    if (at[0] < 0xC2 || room < 2 || !pm_utf8_is_continuation(at[1]))
        return 0;
    if (at[0] < 0xE0)
        return 2;
    if (room < 3 || !pm_utf8_is_continuation(at[2]))
        return 0;
    if (at[0] < 0xF0) {
        const uint32_t code = pm_char_at(at).code;
        return code >= 0x800 && (code < 0xD800 || code > 0xDFFF) ? 3 : 0;
    }
    if (at[0] > 0xF4 || room < 4 || !pm_utf8_is_continuation(at[3]))
        return 0;
    const uint32_t code = pm_char_at(at).code;
    return code >= 0x10000 && code <= 0x10FFFF ? 4 : 0;
}

size_t pm_utf8_valid_size(pm_slice text)
{
    size_t at = 0;
    while (at < text.size) {
        if (text.data[at] < 0x80) {
            at = pm_skip_ascii(text, at);
            continue;
        }
        const size_t size = sequence_size(text.data + at, text.size - at);
        if (size == 0)
            break;
        at += size;
    }
    return at;
}

pm_quoted pm_quote(pm_slice text)
{
    const uint32_t invisible = 1 << PM_CC | 1 << PM_CC_SPACE | 1 << PM_CF | 1 << PM_ZL | 1 << PM_ZP;
    pm_quoted quoted = {"\""};
    size_t size = 1, at = 0;
    while (at < text.size && size + sizeof "\\uFFFFF...\"" <= sizeof quoted.text) {
        const pm_char c = pm_char_at(text.data + at);
        char *out = quoted.text + size;
        const size_t room = sizeof quoted.text - size;
        size += (size_t)(invisible >> (pm_unicode_search(c.code) & PM_CATEGORY_BITS) & 1
                             ? snprintf(out, room, "\\u%04X", (unsigned)c.code)
                             : snprintf(out, room, "%.*s", (int)c.size, text.data + at));
        at += c.size;
    }
    snprintf(quoted.text + size, sizeof quoted.text - size, at < text.size ? "...\"" : "\"");
    return quoted;
}
