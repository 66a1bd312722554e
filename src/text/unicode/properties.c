#include "text/unicode/properties.h"

#include <stdio.h>

/* A run of characters with one value: the first character, above the value. */
enum { VALUE_BITS = 16 };

static const uint64_t runs[] = {
#include "text/unicode/table.inc"
};

static const uint64_t grapheme_runs[] = {
#include "text/unicode/graphemes.inc"
};

/* Runs of capitals that lie equally far from their lower case. */
static const struct {
    uint32_t first;
    int32_t distance;
} capitals[] = {
#include "text/unicode/lower_case.inc"
};

/* Ranges in which Unicode 15.1 has no character, and which hold all that 16 added. */
/* clang-format off */
static const struct { uint32_t first, last; } added_in_16[] = {
    {0x0897, 0x0897}, {0x1B4E, 0x1B4F}, {0x1B7F, 0x1B7F}, {0x1C89, 0x1C8A}, {0x2427, 0x2429},
    {0x31E4, 0x31E5}, {0xA7CB, 0xA7CD}, {0xA7DA, 0xA7DC}, {0x105C0, 0x105F3}, {0x10D40, 0x10D8F},
    {0x10EC2, 0x10EFC}, {0x11380, 0x113E2}, {0x116D0, 0x116E3}, {0x11BC0, 0x11BF9},
    {0x11F5A, 0x11F5A}, {0x13460, 0x143FA}, {0x16100, 0x16139}, {0x16D40, 0x16D79},
    {0x18CFF, 0x18CFF}, {0x1CC00, 0x1CEB3}, {0x1E5D0, 0x1E5FF}, {0x1F8B2, 0x1F8C1},
    {0x1FA89, 0x1FA8F}, {0x1FABE, 0x1FABE}, {0x1FAC6, 0x1FAC6}, {0x1FADC, 0x1FADF},
    {0x1FAE9, 0x1FAE9}, {0x1FBCB, 0x1FBEF},
};
/* clang-format on */

void pm_unicode_init(pm_unicode *unicode)
{
    unicode->is_15_1 = false;
    for (size_t run = 0, code = 0; code < PM_COUNT(unicode->properties); run++) {
        const size_t end = PM_MIN(runs[run + 1] >> VALUE_BITS, PM_COUNT(unicode->properties));
        for (; code < end; code++)
            unicode->properties[code] = (uint16_t)runs[run];
    }
}

void pm_unicode_init_15_1(pm_unicode *unicode)
{
    pm_unicode_init(unicode);
    unicode->is_15_1 = true;
    for (size_t i = 0; added_in_16[i].last < PM_COUNT(unicode->properties); i++)
        for (uint32_t code = added_in_16[i].first; code <= added_in_16[i].last; code++)
            unicode->properties[code] = PM_CN;
}

uint32_t pm_unicode_look_up(const pm_unicode *unicode, uint32_t code)
{
    for (size_t i = 0; unicode->is_15_1 && i < PM_COUNT(added_in_16); i++)
        if (code >= added_in_16[i].first && code <= added_in_16[i].last)
            return PM_CN;
    return pm_unicode_search(code);
}

static uint16_t value_in(const uint64_t *table, size_t count, uint32_t code)
{
    for (; count > 1; count -= count / 2)
        table += table[count / 2] >> VALUE_BITS <= code ? count / 2 : 0;
    return (uint16_t)*table;
}

uint32_t pm_unicode_search(uint32_t code)
{
    return value_in(runs, PM_COUNT(runs), code);
}

pm_grapheme_class pm_grapheme_class_of(uint32_t code)
{
    return (pm_grapheme_class)value_in(grapheme_runs, PM_COUNT(grapheme_runs), code);
}

uint32_t pm_lower_case(uint32_t capital)
{
    size_t run = 0;
    for (size_t count = PM_COUNT(capitals); count > 1; count -= count / 2)
        run += capitals[run + count / 2].first <= capital ? count / 2 : 0;
    return capital + (uint32_t)capitals[run].distance;
}

pm_quoted pm_quote(pm_slice text)
{
    const uint32_t invisible = 1 << PM_CC | 1 << PM_CC_SPACE | 1 << PM_CF | 1 << PM_ZL | 1 << PM_ZP;
    pm_quoted quoted = {"\""};
    const size_t valid_size = pm_utf8_valid_prefix(text);
    size_t size = 1, at = 0;
    while (at < valid_size && size + sizeof "\\uFFFFF...\"" <= sizeof quoted.text) {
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
