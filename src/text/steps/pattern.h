/* Finds the matches of a tokenizer's pattern with Oniguruma, as `tokenizers` does. */
#ifndef PM_TEXT_STEPS_PATTERN_H
#define PM_TEXT_STEPS_PATTERN_H

#include "base/array.h"
#include "text/unicode/properties.h"

#include <philomark/text.h>

/* Threads may share one. */
typedef struct pm_pattern pm_pattern;

/* `source` is valid UTF-8. With `is_literal`, each of its characters stands for itself. */
pm_status pm_pattern_compile(pm_slice source, bool is_literal, pm_pattern **pattern,
                             pm_error *error);
void pm_pattern_destroy(pm_pattern *pattern);

/* Whether it has the form of " ?[a-z]+". */
bool pm_pattern_is_prefixed_run(const pm_pattern *pattern);

/* One thread's searches with one pattern and one version of Unicode. It starts zeroed. */
typedef struct pm_matcher {
    /* In order. A match may be empty, but not where the one before it ended. */
    PM_ARRAY(pm_byte_range) matches;

    uint8_t *kinds; /* Of the characters that runs.c has seen. */
    pm_buffer older_text;
    struct re_registers *region;
    struct OnigMatchParamStruct *limits;
} pm_matcher;

/* Sets `matches`; an empty text has none. Fails with PM_ERR_LIMIT if the pattern runs away. */
pm_status pm_matcher_find(pm_matcher *matcher, const pm_pattern *pattern, const pm_unicode *unicode,
                          pm_slice text, pm_error *error);

void pm_matcher_release(pm_matcher *matcher);

#endif
