/* SynthID's tail against the exact one. --verbose prints the largest errors. */
#include "base/portable.h"
#include "schemes/synthid/tail.h"

#include <criterion/criterion.h>
#include <criterion/logging.h>
#include <math.h>
#include <stdlib.h>

/* The chance of each score or more, by adding one bit at a time. */
static double *exact_tails(pm_weighted_bits bits, size_t n, size_t largest)
{
    double *chances = calloc(largest + 1, sizeof *chances);
    if (!chances)
        abort();
    chances[0] = 1;
    for (size_t bit = 0, top = 0; bit < n * bits.depth; bit++) {
        const size_t weight = 1 + bit % bits.depth;
        top += weight;
        for (size_t score = top + 1; score-- > 0;)
            chances[score] = (1 - bits.chance) * chances[score] +
                             (score >= weight ? bits.chance * chances[score - weight] : 0);
    }
    for (size_t score = largest; score-- > 0;)
        chances[score] += chances[score + 1];
    return chances;
}

/* The largest error in log10, among the scores whose chance is at least `least`. */
static double worst_error(pm_weighted_bits bits, size_t n, double least)
{
    const size_t largest = n * (size_t)pm_bits_largest(bits);
    double *exact = exact_tails(bits, n, largest), worst = 0;
    for (size_t score = 0; score <= largest && exact[score] >= least; score++) {
        const double error = fabs(pm_bits_log_tail(bits, n, (double)score) - log(exact[score]));
        cr_assert(isfinite(error), "%zu layers, %zu tokens, score %zu", bits.depth, n, score);
        worst = fmax(worst, error / M_LN10);
    }
    free(exact);
    cr_log_info("%zu layers at %g, %zu tokens, to %g: %.4f", bits.depth, bits.chance, n, least,
                worst);
    return worst;
}

Test(synthid_tail, is_close_to_the_exact_one)
{
    const size_t depths[] = {1, 4, 9, 30}, counts[] = {1, 3, 8, 40};
    const double chances[] = {0.5, 0.52, 0.3};
    for (size_t d = 0; d < PM_COUNT(depths); d++) {
        for (size_t c = 0; c < PM_COUNT(counts) * PM_COUNT(chances); c++) {
            const pm_weighted_bits bits = {depths[d], chances[c % PM_COUNT(chances)]};
            const size_t n = counts[c / PM_COUNT(chances)];
            cr_expect_lt(worst_error(bits, n, 1e-300), 0.1);
            if (n >= 8 && bits.depth >= 9)
                cr_expect_lt(worst_error(bits, n, 1e-15), 0.005);
        }
    }
}

Test(synthid_tail, falls_steadily_however_many_tokens_there_are)
{
    const pm_weighted_bits cases[] = {{1, 0.5}, {30, 0.4996}, {128, 0.02}, {128, 0.98}};
    for (size_t i = 0; i < PM_COUNT(cases); i++) {
        for (size_t n = 1000; n <= 1000000000; n *= 1000) {
            const double largest = (double)n * pm_bits_largest(cases[i]);
            const double mean = largest * cases[i].chance;
            const double deviation = sqrt((double)n * pm_bits_variance(cases[i]));
            cr_assert_float_eq(pm_bits_log_tail(cases[i], n, round(mean)), log(0.5), 0.03);
            double before = 0;
            for (int step = -100; step <= 100; step++) {
                const double reach = step < 0 ? mean - 1 : largest - mean - 1;
                const double near = round(mean + step * deviation / 1000);
                const double far = round(mean + copysign(reach * pow(fabs(step / 100.0), 4), step));
                const double log_p =
                    pm_bits_log_tail(cases[i], n, step < 0 ? fmin(near, far) : fmax(near, far));
                cr_assert(isfinite(log_p) && log_p <= before, "case %zu, %zu tokens, step %d", i, n,
                          step);
                before = log_p;
            }
        }
    }
}
