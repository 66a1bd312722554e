/* Tail probabilities of a score when there is no mark. All results are natural logarithms. */
#ifndef PM_SCHEMES_GUMBEL_TAIL_H
#define PM_SCHEMES_GUMBEL_TAIL_H

#include <stddef.h>

/* Q(n, x): the chance that a sum of n unit exponentials exceeds x. */
double pm_log_gamma_tail(size_t n, double x);

/*
 * The chance that the sum of weight * ((1 - alpha) * A + alpha * B) over n tokens exceeds `score`,
 * where each A and B is a unit exponential. `weights` are above 0, or NULL for ones.
 */
double pm_log_tail(size_t n, const double *weights, double alpha, double score);

/*
 * A quick estimate of pm_log_tail from the sum's mean and variance, for a score above the mean.
 * It errs on the small side, so it can rule a score out but must never be reported.
 */
double pm_log_tail_floor(double mean, double variance, double score);

#endif
