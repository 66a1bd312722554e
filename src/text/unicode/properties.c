#include "text/unicode/properties.h"

#include <stdio.h>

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
