/* Reads the patterns of tokenizer.json, which are written for Oniguruma. */
#ifndef PM_TEXT_STEPS_SYNTAX_H
#define PM_TEXT_STEPS_SYNTAX_H

#include "base/array.h"
#include "base/error.h"
#include "text/unicode/properties.h"

typedef struct pm_code_range {
    uint32_t first, last;
} pm_code_range;

/* What matches one character: a literal, an escape or a class in brackets. */
typedef struct pm_char_set {
    uint32_t categories;
    size_t first_range, end_range;
    bool negated;
} pm_char_set;

/* Stands for the next set in a skeleton. */
enum { PM_SET_MARK = '@' };

/* A pattern taken apart. It starts zeroed. */
typedef struct pm_syntax {
    pm_buffer skeleton; /* Groups, choices and repeats, in PCRE2's notation. */
    PM_ARRAY(pm_char_set) sets;
    PM_ARRAY(pm_code_range) ranges;
} pm_syntax;

/*
 * Accepts only what is known to mean the same in both engines, and names the rest. `source` is
 * valid UTF-8. With `is_literal`, each of its characters stands for itself.
 */
pm_status pm_syntax_parse(pm_syntax *syntax, pm_slice source, bool is_literal, pm_error *error);

void pm_syntax_release(pm_syntax *syntax);

#endif
