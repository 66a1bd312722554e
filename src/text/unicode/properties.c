#include "text/unicode/properties.h"

#include <stdio.h>

enum { PROPERTY_BITS = 9, PROPERTY_MASK = (1 << PROPERTY_BITS) - 1 };

/* Runs of equal properties: the first character, above the properties. */
static const uint32_t runs[] = {
#include "text/unicode/table.inc"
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
    size_t run = 0;
    for (uint32_t code = 0; code < PM_COUNT(unicode->properties); code++) {
        run += runs[run + 1] >> PROPERTY_BITS == code;
        unicode->properties[code] = runs[run] & PROPERTY_MASK;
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

uint32_t pm_unicode_search(uint32_t code)
{
    size_t first = 0;
    for (size_t count = PM_COUNT(runs); count > 1; count -= count / 2)
        first += runs[first + count / 2] >> PROPERTY_BITS <= code ? count / 2 : 0;
    return runs[first] & PROPERTY_MASK;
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
