/* What a pattern's classes hold, and which letters differ only in case. */
#ifndef PM_TEXT_STEPS_CLASSES_H
#define PM_TEXT_STEPS_CLASSES_H

#include <stdbool.h>
#include <stdint.h>

struct OnigEncodingTypeST;

/*
 * Oniguruma's UTF-8, with the Unicode that `tokenizers` has in place of the one that the system's
 * Oniguruma was built with. A property that our table lacks is an unknown name.
 */
struct OnigEncodingTypeST pm_pattern_encoding(void);

/* Whether \p{Han} matches it. */
bool pm_is_han(uint32_t code);

#endif
