/* Our own arithmetic against libm's, and the bounds that pruning rests on. */
#include "sampling/rules.h"
#include "sampling/noise.h"

#include <criterion/criterion.h>

Test(rules, every_noise_is_accurate_and_under_its_bounds)
{
    float largest = -INFINITY;
    double worst = 0;
    for (uint32_t top = 0; top < 1 << 24; top++) {
        const float noise = pm_noise(top << 8);
        largest = fmaxf(largest, noise);
        if (!isfinite(noise) || largest > pm_noise_ceiling(top << 8 | 0xFF) ||
            largest > pm_noise_ceiling(top << 8))
            cr_assert_fail("word %#x has noise %a", top << 8, noise);
        if (top % 16 == 15)
            worst = fmax(worst, fabs(noise + log(-log((double)pm_uniform(top << 8)))));
    }
    cr_assert_lt(worst, 2e-6);
    cr_assert_leq(largest, PM_MAX_NOISE);
    cr_assert_float_eq(pm_noise(0), -2.8115, 1e-4);
    cr_assert_float_eq(pm_noise(UINT32_MAX), 16.6355, 1e-4);
}

Test(rules, log_and_exp2_have_their_stated_accuracy)
{
    double worst_log = 0, worst_exp = 0;
    for (uint32_t bits = 1; bits < 0x7F800000u; bits += 997) {
        const double x = pm_bits_float(bits);
        worst_log = fmax(worst_log, fabs(pm_log((float)x) / log(x) - 1));
        if (x <= -PM_EXP2_LOWEST)
            worst_exp = fmax(worst_exp, fabs(pm_exp2((float)-x) / exp2(-x) - 1));
    }
    cr_assert_lt(worst_log, 2e-7);
    cr_assert_lt(worst_exp, 3e-7);
    cr_assert_eq(pm_log(1.0f), 0.0f);
    cr_assert_eq(pm_mass(3.0f, 3.0f, 1.0f), (uint64_t)PM_UNIT_MASS);
    cr_assert_eq(pm_mass(-INFINITY, 3.0f, 1.0f), 0);
}

Test(rules, rank_is_by_value_and_then_by_id)
{
    const float rising[] = {-INFINITY, -FLT_MAX, -1.0f, -FLT_MIN, 0.0f, FLT_MIN, FLT_MAX, INFINITY};
    for (size_t i = 1; i < PM_COUNT(rising); i++) {
        cr_assert_gt(pm_rank_of(rising[i], PM_MAX_VOCAB_SIZE), pm_rank_of(rising[i - 1], 0));
        cr_assert_gt(pm_rank_of(rising[i], 7), pm_rank_of(rising[i], 8));
        cr_assert_eq(pm_rank_value(pm_rank_of(rising[i], 7)), rising[i]);
        cr_assert_eq(pm_rank_token(pm_rank_of(rising[i], 7)), 7);
    }
    cr_assert_eq(pm_rank_of(-0.0f, 7), pm_rank_of(0.0f, 7));
}

/* pm_log is accurate to a few ulp, so only around an edge could the eighths step the wrong way. */
Test(rules, eighths_never_rise_with_the_probability)
{
    enum { MOST = 256, REACH = 2000 };
    for (int32_t edge = 1; edge <= MOST; edge++) {
        const uint32_t centre = pm_float_bits((float)exp(-edge / 8.0));
        int32_t last = pm_eighths(pm_bits_float(centre - REACH), MOST);
        cr_assert_eq(last, edge);
        for (uint32_t bits = centre - REACH; bits <= centre + REACH; bits++) {
            const int32_t eighths = pm_eighths(pm_bits_float(bits), MOST);
            if (eighths > last)
                cr_assert_fail("they rise at %a", pm_bits_float(bits));
            last = eighths;
        }
        cr_assert_eq(last, edge - 1);
    }
}
