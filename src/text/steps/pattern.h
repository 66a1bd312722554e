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

/* One thread's search through one text. It starts zeroed, and may be used for many. */
typedef struct pm_matcher {
    PM_ARRAY(pm_byte_range) matches;
    size_t n_given, text_size;
    bool is_done; /* The last call of pm_matcher_next found nothing. */

    pm_buffer older_text;
    struct re_registers *region;
    struct OnigMatchParamStruct *limits;
} pm_matcher;

/* Fails with PM_ERR_LIMIT if the pattern runs away on this text. */
pm_status pm_matcher_start(pm_matcher *matcher, const pm_pattern *pattern,
                           const pm_unicode *unicode, pm_slice text, pm_error *error);

/*
 * Gives the next match. It may be empty, but not where the one before it ended. When there is
 * none, it gives the empty range at the end of the text, and sets `is_done`.
 */
pm_status pm_matcher_next(pm_matcher *matcher, pm_byte_range *match, pm_error *error);

void pm_matcher_release(pm_matcher *matcher);

#endif
