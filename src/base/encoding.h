/* The one thing that we read from a file about its encoding. Nothing else is guessed. */
#ifndef PM_BASE_ENCODING_H
#define PM_BASE_ENCODING_H

#include "base/bytes.h"

/* Passes over a byte-order mark. Returns iconv's name for its encoding, or NULL if it has none. */
static inline const char *pm_take_byte_order_mark(pm_slice *text)
{
    static const struct {
        pm_slice mark;
        const char *encoding;
    } marks[] = {
        {{"\xEF\xBB\xBF", 3}, "UTF-8"},    {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
        {{"\0\0\xFE\xFF", 4}, "UTF-32BE"}, {{"\xFF\xFE", 2}, "UTF-16LE"},
        {{"\xFE\xFF", 2}, "UTF-16BE"},
    };
    for (size_t i = 0; i < PM_COUNT(marks); i++) {
        if (pm_slice_has_prefix(*text, marks[i].mark)) {
            *text = pm_slice_after(*text, marks[i].mark.size);
            return marks[i].encoding;
        }
    }
    return NULL;
}

#endif
