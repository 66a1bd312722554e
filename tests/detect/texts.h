/* Seeded texts, marked and unmarked, and a plain detector to hold the fast one to. */
#ifndef PM_TESTS_DETECT_TEXTS_H
#define PM_TESTS_DETECT_TEXTS_H

#include "config/config.h"
#include "support/dice.h"
#include "support/fixtures.h"

#include <philomark/detect.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The start of a config of version 2. It needs set_secret. */
#define VERSION2 "prf: blake2s-philox-v2\nsecret_env: SECRET\n"
void set_secret(void);

double roll_unit(dice *seed); /* above 0 and below 1 */

/* Ids that are all but free of repeats. */
void fill_unmarked(dice *seed, int32_t *tokens, size_t count);

/* Ids as in prose: a few are very common, and phrases come again. */
void fill_prose(dice *seed, int32_t *tokens, size_t count);

/* Marks tokens[start] to tokens[end - 1], each a choice among `choices` equally likely ids. */
void mark(dice *seed, uint64_t key, int32_t *tokens, size_t start, size_t end, int choices);

pm_score examine(pm_detector *detector, const int32_t *tokens, size_t count, const double *weights,
                 uint32_t flags);

/* By the definition, the score that `token` would have at tokens[position]. */
double reference_score(const pm_mark *scheme, const int32_t *tokens, size_t position,
                       int32_t token);

/* Each token's score by the definition, in quadratic time; NaN for a repeated context. */
void reference_scores(const pm_mark *scheme, const int32_t *tokens, size_t count, double *scores);

/* The exact log of the chance that a sum of exponentials with these means exceeds `score`. */
double reference_log_tail(const double *means, size_t count, double score);

#endif
