/* Patterns written for fancy-regex, on which tiktoken and `tokenizers` 1.0 run them. */
#ifndef PM_TEXT_FORMATS_FANCY_REGEX_H
#define PM_TEXT_FORMATS_FANCY_REGEX_H

#include "base/bytes.h"
#include "base/error.h"

/*
 * Sets `out` to the same pattern in Oniguruma's syntax. What both read alike stays byte for byte,
 * and what Oniguruma would read otherwise is rewritten or refused. `pattern` is valid UTF-8.
 */
pm_status pm_respell_fancy_regex(pm_slice pattern, pm_buffer *out, pm_error *error);

#endif
