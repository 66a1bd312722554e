/*
 * Finding marked passages among a scoring's scored tokens.
 *
 * The windows tried lie on a grid that depends on the number of scored tokens alone: lengths 16,
 * 24, 32, 48, 64 and so on, each starting at every multiple of an eighth of itself.
 */
#ifndef PM_DETECT_SPANS_H
#define PM_DETECT_SPANS_H

#include "detect/scoring.h"

#include <philomark/detect.h>

/* Scored tokens `start` to `end` - 1, with the logarithm of their p-value before any correction. */
typedef struct pm_window {
    size_t start, end;
    double log_p;
} pm_window;

/* Start from zeros. */
typedef struct pm_search {
    const pm_scoring *scoring;
    const pm_mark *mark;
    pm_score_model model;
    size_t n_windows;
    pm_window best; /* empty, with log_p 0, if no window has n_windows * p below a half */

    /* Running sums of the scores and, for a weighted scoring, of the weights and their squares. */
    PM_ARRAY(double) scores, weights, squares;
} pm_search;

typedef PM_ARRAY(pm_span) pm_span_list;

void pm_search_release(pm_search *search);

/* Finds the best window of an itemized scoring, which must outlast the search. */
pm_status pm_search_windows(pm_search *search, const pm_scoring *scoring, pm_error *error);

/*
 * Replaces `list` with the passages whose log p, plus `log_correction`, is at most `log_threshold`.
 * If there is none, the text is flagged as a whole, and is listed so with `log_p`.
 */
pm_status pm_search_spans(const pm_search *search, double log_correction, double log_threshold,
                          double log_p, pm_span_list *list, pm_error *error);

#endif
