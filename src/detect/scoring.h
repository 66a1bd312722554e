/*
 * One text under one profile. The steps run in this order: load the ids, select the positions that
 * count, narrow them down by exclusions and weights, and add up their scores.
 */
#ifndef PM_DETECT_SCORING_H
#define PM_DETECT_SCORING_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "config/config.h"

#define PM_MAX_TEXT_TOKENS ((size_t)1 << 30)
#define PM_MAX_WEIGHT 1e100

/* Start from zeros. */
typedef struct pm_scoring {
    const pm_profile *profile;
    size_t n_stripped; /* ids taken off the front; positions count from there */
    size_t n_tokens;
    size_t n_scored;
    bool weighted;
    double heaviest; /* the unit of `weights`, `scores` and pm_scoring_total */

    /* By position. */
    PM_ARRAY(int32_t) padded; /* an empty context, then the ids */
    PM_ARRAY(uint32_t) hashes;
    PM_ARRAY(uint32_t) words; /* the scheme's own */
    PM_ARRAY(uint32_t) salted_hashes, salted_words;

    /* By scored token. */
    PM_ARRAY(uint32_t) positions;
    PM_ARRAY(double) weights;
    PM_ARRAY(double) scores;

    PM_ARRAY(uint32_t) table; /* of the repeat units seen: a position plus 1, or 0 */
} pm_scoring;

void pm_scoring_release(pm_scoring *scoring);

/* Strips, checks and copies the ids. */
pm_status pm_scoring_load(pm_scoring *scoring, const pm_profile *profile, const int32_t *tokens,
                          size_t n_tokens, pm_error *error);

/* Where a scheme marks only so many positions, an answer is scored no further. A search goes on. */
typedef enum pm_reach { PM_ONE_ANSWER, PM_WHOLE_TEXT } pm_reach;

/* Runs the keyed function, and selects the positions that the scheme counts. */
pm_status pm_scoring_select(pm_scoring *scoring, pm_reach reach, pm_error *error);

/* After pm_scoring_select: two positions are repeats if these bytes are equal. */
static inline pm_slice pm_scoring_unit(const pm_scoring *scoring, size_t position)
{
    const pm_mark *mark = &scoring->profile->mark;
    if (mark->scheme->repeat_unit == PM_SAME_HASH)
        return (pm_slice){(const char *)&scoring->hashes.items[position], sizeof(uint32_t)};
    const bool with_token = mark->scheme->repeat_unit == PM_SAME_CONTEXT_AND_TOKEN;
    return (pm_slice){(const char *)&scoring->padded.items[position],
                      ((size_t)mark->context_width + with_token) * sizeof(int32_t)};
}

/* Prepares pm_scoring_pair. */
pm_status pm_scoring_hash_pairs(pm_scoring *scoring, uint64_t salt, pm_error *error);

/* The salted hash of a position's context and token. Exclusions files hold these. */
static inline uint64_t pm_scoring_pair(const pm_scoring *scoring, size_t position)
{
    return (uint64_t)scoring->salted_words.items[position] << 32 |
           scoring->salted_hashes.items[position];
}

/* Drops the selected positions whose pair `set` holds. */
static inline void pm_scoring_exclude(pm_scoring *scoring,
                                      bool (*holds)(const void *set, uint64_t pair),
                                      const void *set)
{
    size_t kept = 0;
    for (size_t i = 0; i < scoring->n_scored; i++) {
        const uint32_t position = scoring->positions.items[i];
        scoring->positions.items[kept] = position;
        kept += !holds(set, pm_scoring_pair(scoring, position));
    }
    scoring->n_scored = kept;
}

/* Checks the weights, one for each id as given, and drops the positions of weight 0. */
pm_status pm_scoring_weigh(pm_scoring *scoring, const double *weights, size_t n_weights,
                           pm_error *error);

/* The scored tokens' weights, or NULL if all are 1. */
static inline const double *pm_scoring_weights(const pm_scoring *scoring)
{
    return scoring->weighted ? scoring->weights.items : NULL;
}

/* Fills `scores`, weights included. */
pm_status pm_scoring_itemize(pm_scoring *scoring, pm_error *error);

/* The sum of the scores. If there are weights, call pm_scoring_itemize first. */
double pm_scoring_total(const pm_scoring *scoring);

/* The sum of the mean g-values of `count` scored tokens from `first` on, or 0 if there are none. */
double pm_scoring_mean_g_sum(const pm_scoring *scoring, size_t first, size_t count);

/* The logarithm of the whole text's p-value. */
double pm_scoring_log_p(const pm_scoring *scoring, double total);

#endif
