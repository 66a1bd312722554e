#include "schemes/gumbel/tail.h"
#include "support/vectors.h"
#include "texts.h"

/* Scores, in standard deviations from the mean: both tails, and each side of every seam. */
static const double deviations[] = {-6,    -3,   -1,  -0.03, -0.0101, -0.0099, -0.004, 0,  0.006,
                                    0.011, 0.03, 0.5, 1,     2,       4,       8,      20, 45};

Test(tail, stays_finite_where_p_underflows)
{
    cr_assert_float_eq(pm_log_gamma_tail(1000, 5000) / M_LN10, -1040.709245, 1e-6);
    cr_assert_float_eq(pm_log_gamma_tail(1, 1e9), -1e9, 1e-6);
}

Test(tail, matches_the_literals_of_vllm)
{
    json_object *root = vectors_load_external("vectors/upstream_literals.json");
    FOR_EACH (known, field(root, "gamma_survival")) {
        const size_t shape = (size_t)field_int(known, "shape");
        cr_assert_float_eq(exp(pm_log_gamma_tail(shape, field_double(known, "x"))),
                           field_double(known, "q"), 1e-10);
    }
    json_object_put(root);
}

/* The worst error in log10 p over `deviations`. Also checks the floor that prunes windows. */
static double worst_error(size_t n, const double *weights, double alpha)
{
    double means[600], mean = 0, variance = 0, worst = 0;
    size_t count = 0;
    for (size_t i = 0; i < 2 * n; i++) {
        const double term = (weights ? weights[i / 2] : 1) * (i % 2 ? alpha : 1 - alpha);
        if (term > 0)
            means[count++] = term;
        mean += term;
        variance += term * term;
    }
    for (size_t i = 0; count && i < PM_COUNT(deviations); i++) {
        const double score = fmax(mean + deviations[i] * sqrt(variance), 1e-7);
        const double exact = reference_log_tail(means, count, score);
        const double error = fabs(pm_log_tail(n, weights, alpha, score) - exact) / M_LN10;
        worst = error <= worst ? worst : error;
        cr_assert(!isnan(error), "n %zu, alpha %g, score %g", n, alpha, score);
        if (score > mean && n >= 16)
            cr_assert_leq(pm_log_tail_floor(mean, variance, score), exact);
    }
    return worst;
}

Test(tail, is_the_true_one_for_either_algorithm)
{
    const size_t lengths[] = {1, 2, 3, 7, 15, 16, 17, 40, 99, 100, 160};
    const double alphas[] = {0, 0.02, 0.1, 0.4, 0.5, 0.8, 1};
    for (size_t i = 0; i < PM_COUNT(lengths); i++) {
        for (size_t j = 0; j < PM_COUNT(alphas); j++) {
            const double error = worst_error(lengths[i], NULL, alphas[j]);
            cr_expect_lt(error, alphas[j] == 0 ? 1e-10 : 3e-6, "n %zu, alpha %g: %g", lengths[i],
                         alphas[j], error);
        }
    }
}

Test(tail, a_vanishing_alpha_leaves_the_gamma_tail)
{
    for (size_t n = 1; n < 2000000; n = 3 * n + 1) {
        for (int i = 0; i < 30; i++) {
            const double score = (double)n * 16.6 * pow(0.7, i);
            const double gamma = pm_log_gamma_tail(n, score);
            cr_assert_float_eq(pm_log_tail(n, NULL, 1e-14, score), gamma, 1e-5 - 1e-11 * gamma,
                               "n %zu, score %g", n, score);
        }
    }
}

Test(tail, is_close_to_the_true_one_under_weights)
{
    dice seed = {1};
    const struct {
        size_t n;
        double tolerance;
    } cases[] = {{2, 0.02}, {5, 0.02}, {30, 0.01}, {120, 0.001}};
    double weights[120];
    for (size_t i = 0; i < PM_COUNT(cases); i++) {
        for (size_t j = 0; j < cases[i].n; j++)
            weights[j] = 0.2 + 3 * roll_unit(&seed);
        const double error =
            fmax(worst_error(cases[i].n, weights, 0), worst_error(cases[i].n, weights, 0.25));
        cr_expect_lt(error, cases[i].tolerance, "n %zu: %g", cases[i].n, error);
    }
    for (size_t j = 0; j < 40; j++)
        weights[j] = j ? 1 : 30; /* the hard case: one term outweighs the rest */
    const double error = worst_error(40, weights, 0);
    cr_expect_lt(error, 0.03, "%g", error);
}
