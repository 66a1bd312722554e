/*
 * The score of every Gumbel mark: -ln(1 - u), which without a mark is a unit exponential. With two
 * words for each token, the second weighs `alpha` and the first the rest.
 */
#ifndef PM_SCHEMES_GUMBEL_SCORE_H
#define PM_SCHEMES_GUMBEL_SCORE_H

#include "schemes/gumbel/tail.h"
#include "schemes/scheme.h"

void pm_gumbel_apply_key(const pm_mark *mark, const pm_keyed_tokens *text);
void pm_gumbel_score_each(const pm_mark *mark, const pm_keyed_tokens *text, double *scores);
double pm_gumbel_score_sum(const pm_mark *mark, const pm_keyed_tokens *text);
double pm_gumbel_log_tail(const pm_mark *mark, size_t n, const double *weights, double score);
pm_score_model pm_gumbel_score_model(const pm_mark *mark);
pm_likelihood pm_gumbel_likelihood(const pm_mark *mark, double strength);

/* Those functions, as members of a pm_scheme. */
#define PM_GUMBEL_SCORING                                                                          \
    .apply_key = pm_gumbel_apply_key, .score_each = pm_gumbel_score_each,                          \
    .score_sum = pm_gumbel_score_sum, .log_tail = pm_gumbel_log_tail,                              \
    .score_model = pm_gumbel_score_model, .log_tail_floor = pm_log_tail_floor,                     \
    .likelihood = pm_gumbel_likelihood

#endif
