/* The steps that cut a text into words. */
#ifndef PM_TEXT_STEPS_SPLIT_H
#define PM_TEXT_STEPS_SPLIT_H

#include "text/steps/pattern.h"
#include "text/steps/scanners.h"
#include "text/unicode/byte_pairs.h"

/* What SentencePiece writes for a space. */
#define PM_SPACE_MARK "\u2581"

/* What becomes of a pattern's matches. */
typedef enum pm_behavior {
    PM_ISOLATED,
    PM_REMOVED,
    PM_MERGED_WITH_PREVIOUS,
    PM_MERGED_WITH_NEXT,
    PM_CONTIGUOUS,
} pm_behavior;

/* One of `scan`, `pattern` and `merge_seams` is set. */
typedef struct pm_split {
    pm_scan_fn *scan;

    pm_pattern *pattern;
    pm_behavior behavior;
    bool invert; /* The text between matches counts as the matches. */

    const pm_byte_pairs *merge_seams; /* Cuts between characters whose last bytes are not listed. */
} pm_split;

/* Sets the scanner for `source`, or else the pattern. Set `behavior` and `invert` first. */
pm_status pm_split_compile(pm_split *split, pm_slice source, bool is_literal, pm_error *error);

/* Whether its pattern is known to leave pieces so short that they recur. */
bool pm_split_makes_words(const pm_split *split);

/* One thread's progress through one text. It starts zeroed, and may be used for many. */
typedef struct pm_splitter {
    const pm_split *split;
    const pm_unicode *unicode;
    pm_slice text;
    size_t at;
    pm_matcher matcher;
    size_t n_passed; /* Of its matches. */
} pm_splitter;

pm_status pm_splitter_start(pm_splitter *splitter, const pm_split *split, const pm_unicode *unicode,
                            pm_slice text, pm_error *error);

/*
 * Lists the next words, none empty, and returns their number. Call it until `at` reaches the end.
 * The last call returns 0 if the rest of the text is dropped.
 */
size_t pm_splitter_next(pm_splitter *splitter, pm_byte_range words[PM_WORD_BATCH]);

void pm_splitter_release(pm_splitter *splitter);

#endif
