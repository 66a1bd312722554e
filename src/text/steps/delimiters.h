/* Scanners that cut at single characters. Some drop them, and return 0 if nothing else is left. */
#ifndef PM_TEXT_STEPS_DELIMITERS_H
#define PM_TEXT_STEPS_DELIMITERS_H

#include "text/steps/split.h"

/* The first offset from `at` on that is not white space, or that is; or else the size. */
size_t pm_skip_white_space(const pm_unicode *unicode, pm_slice text, size_t at);
size_t pm_find_white_space(const pm_unicode *unicode, pm_slice text, size_t at);

/* WhitespaceSplit: the runs between white space. */
pm_scan_fn pm_scan_between_spaces;

/* Whitespace: the same, also cut between word characters and others. */
pm_scan_fn pm_scan_words_and_symbols;

/* Metaspace: a word starts at each space and at each PM_SPACE_MARK. */
pm_scan_fn pm_scan_from_spaces;

/* Punctuation. */
pm_scan_fn *pm_punctuation_scanner(pm_behavior behavior);

#endif
