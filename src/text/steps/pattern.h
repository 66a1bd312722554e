/*
 * Runs a split pattern on PCRE2, without trusting PCRE2's version of Unicode.
 *
 * A pattern can tell only a few kinds of character apart. Each kind outside ASCII gets a byte from
 * 0x80 up, and both the pattern and the text are rewritten in that alphabet, one byte to a
 * character. Every class then becomes a plain bitmap, which is also the fastest thing to match.
 */
#ifndef PM_TEXT_STEPS_PATTERN_H
#define PM_TEXT_STEPS_PATTERN_H

#include "text/unicode/properties.h"

#include <philomark/text.h>

/* Threads may share one. It never matches the empty string. */
typedef struct pm_pattern pm_pattern;

pm_status pm_pattern_compile(pm_slice source, bool is_literal, pm_pattern **pattern,
                             pm_error *error);
void pm_pattern_destroy(pm_pattern *pattern);

/* One thread's search through one text. It starts zeroed, and may be used for many. */
typedef struct pm_matcher {
    const pm_pattern *pattern;
    pm_slice text, subject; /* As given, and in the pattern's alphabet. */
    size_t text_at, subject_at;
    pm_buffer symbols;
    struct pcre2_real_match_data_8 *data;
    struct pcre2_real_match_context_8 *context;
    struct pcre2_real_jit_stack_8 *stack;
} pm_matcher;

pm_status pm_matcher_start(pm_matcher *matcher, const pm_pattern *pattern,
                           const pm_unicode *unicode, pm_slice text, pm_error *error);

/* Finds the next match. When there is none, it gives the empty range at the end of the text. */
pm_status pm_matcher_next(pm_matcher *matcher, pm_byte_range *match, pm_error *error);

void pm_matcher_release(pm_matcher *matcher);

#endif
