/* What a pattern's classes hold, and which letters differ only in case. */
#ifndef PM_TEXT_STEPS_CLASSES_H
#define PM_TEXT_STEPS_CLASSES_H

#include "text/unicode/properties.h"

struct OnigEncodingTypeST;

/*
 * Oniguruma's UTF-8, with the Unicode that `tokenizers` has in place of the one that the system's
 * Oniguruma was built with. A property that our table lacks is an unknown name.
 */
struct OnigEncodingTypeST pm_pattern_encoding(void);

/*
 * The character to show to a pattern in place of `code`. The classes are those of Unicode 16, so
 * one that an older `unicode` lacks becomes the next that 16 lacks too. That has the same size, and
 * no range in the GGUF families' patterns tells the two apart.
 */
uint32_t pm_stand_in(const pm_unicode *unicode, uint32_t code);

/* Whether \p{Han} matches it. */
bool pm_is_han(uint32_t code);

#endif
