/*
 * One text under one profile. The steps run in this order: load the ids, select the positions that
 * count, narrow them down by exclusions and weights, and add up their scores.
 */
#ifndef PM_DETECT_SCORING_H
#define PM_DETECT_SCORING_H

#include "config/config.h"
#include "base/array.h"
#include "base/error.h"

#define PM_MAX_TEXT_TOKENS ((size_t)1 << 30)
#define PM_MAX_WEIGHT 1e100

/* Start from zeros. */
typedef struct pm_scan {
    const pm_profile *profile;
    size_t n_stripped; /* ids taken off the front; positions count from there */
    size_t n_tokens;
    size_t n_scored;
    bool weighted;
    double heaviest; /* the unit of `weights`, `scores` and pm_scan_total */

    /* By position. */
    PM_ARRAY(int32_t) padded; /* an empty context, then the ids */
    PM_ARRAY(uint32_t) hashes;
    PM_ARRAY(uint32_t) words[2]; /* under keys A and B */
    PM_ARRAY(uint32_t) salted_words;

    /* By scored token. */
    PM_ARRAY(uint32_t) positions;
    PM_ARRAY(double) weights;
    PM_ARRAY(double) scores;

    PM_ARRAY(uint32_t) table; /* of the contexts seen: a position plus 1, or 0 */
} pm_scan;

void pm_scan_release(pm_scan *scan);

/* Strips, checks and copies the ids. */
pm_status pm_scan_load(pm_scan *scan, const pm_profile *profile, const int32_t *tokens,
                       size_t n_tokens, pm_error *error);

/* Runs the keyed function, and selects the first position of each context. */
pm_status pm_scan_select(pm_scan *scan, pm_error *error);

/* Prepares pm_scan_pair. Call it after pm_scan_select, if that is called at all. */
pm_status pm_scan_hash_pairs(pm_scan *scan, uint64_t salt, pm_error *error);

/* The salted hash of a position's context and token. Exclusions files hold these. */
static inline uint64_t pm_scan_pair(const pm_scan *scan, size_t position)
{
    return (uint64_t)scan->salted_words.items[position] << 32 | scan->hashes.items[position];
}

/* Drops the selected positions whose pair `set` holds. */
static inline void pm_scan_exclude(pm_scan *scan, bool (*holds)(const void *set, uint64_t pair),
                                   const void *set)
{
    size_t kept = 0;
    for (size_t i = 0; i < scan->n_scored; i++) {
        const uint32_t position = scan->positions.items[i];
        scan->positions.items[kept] = position;
        kept += !holds(set, pm_scan_pair(scan, position));
    }
    scan->n_scored = kept;
}

/* Checks the weights, one for each id as given, and drops the positions of weight 0. */
pm_status pm_scan_weigh(pm_scan *scan, const double *weights, size_t n_weights, pm_error *error);

/* The scored tokens' weights, or NULL if all are 1. */
static inline const double *pm_scan_weights(const pm_scan *scan)
{
    return scan->weighted ? scan->weights.items : NULL;
}

/* Fills `scores`, weights included. */
pm_status pm_scan_itemize(pm_scan *scan, pm_error *error);

/* The sum of the scores. A weighted scan must have been itemized; any other is faster without. */
double pm_scan_total(const pm_scan *scan);

/* The logarithm of the whole text's p-value. */
double pm_scan_log_p(const pm_scan *scan, double total);

#endif
