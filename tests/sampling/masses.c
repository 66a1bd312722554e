/*
 * The bounds on a row's mass, against sums taken token by token. A bound that is slightly wrong
 * changes too few draws for the other tests to see it.
 */
#include "sampling/dispatch.h"
#include "sampling/tiled_mass.h"
#include "support/dice.h"
#include "trial.h"

#include <criterion/criterion.h>

static float logit_in(const pm_plan *plan, int32_t token)
{
    return pm_logit_at(plan->logits, plan->logit_type, token);
}

static uint64_t mass_from(const pm_plan *plan, const pm_tiles *tiles, pm_rank cutoff)
{
    uint64_t mass = 0;
    for (int32_t token = 0; token < plan->vocab_size; token++)
        if (pm_rank_of(logit_in(plan, token), token) >= cutoff)
            mass += pm_mass(logit_in(plan, token), tiles->max_logit, tiles->scale);
    return mass;
}

static bool brackets(pm_mass_bounds bounds, uint64_t mass)
{
    return bounds.low <= mass && mass <= bounds.high;
}

/* The first by rank of a few tokens, or of very many. */
static pm_rank any_cutoff(dice *d, const pm_plan *plan)
{
    pm_rank cutoff = PM_EVERY_TOKEN;
    for (int32_t left = 1 << roll(d, 14); left > 0; left--) {
        const int32_t token = roll(d, plan->vocab_size);
        cutoff = PM_MAX(cutoff, pm_rank_of(logit_in(plan, token), token));
    }
    return cutoff + one_in(d, 2);
}

static void check_bounds(const pm_plan *plan, const pm_tiled_row *row, uint64_t seed)
{
    dice d = {seed};
    const pm_rank cutoff = any_cutoff(&d, plan);
    const uint64_t whole = mass_from(plan, &row->tiles, PM_EVERY_TOKEN);
    const uint64_t kept = mass_from(plan, &row->tiles, cutoff);

    pm_mass_split split = pm_split_roughly(row, cutoff);
    for (uint64_t allowance = whole;; allowance /= 1 + (uint64_t)roll(&d, 1000)) {
        cr_assert(brackets(split.kept, kept), "seed %llu", seed + 0ull);
        cr_assert(brackets(split.dropped, whole - kept), "seed %llu", seed + 0ull);
        if (allowance == 0 || split.floor == PM_EVERY_TOKEN)
            break;
        pm_narrow_split(row, &split, allowance);
        cr_assert(split.unread <= allowance || split.floor == PM_EVERY_TOKEN);
    }
    const pm_mass_bounds estimate = pm_estimate_mass(row, 1 + roll(&d, 16), 1.0 / 64);
    cr_assert(brackets(estimate, whole), "seed %llu", seed + 0ull);
    cr_assert_leq(estimate.high, 1.1 * (double)estimate.low, "seed %llu", seed + 0ull);
    cr_assert_leq(whole, pm_mass_at_most(row), "seed %llu", seed + 0ull);
}

Test(masses, the_bounds_hold_the_exact_mass)
{
    enum { WIDEST = 30000 };
    const pm_passes *passes = pm_passes_of(pm_backend_auto());
    if (!passes)
        cr_skip_test("this processor has no vector back end");
    void *workspace = malloc(pm_tiled_row_workspace(WIDEST));
    uint64_t checked = 0;
    for (uint64_t seed = 0; seed < trials(600); seed++) {
        trial *made = trial_make(PM_PRF_V1, seed, WIDEST);
        pm_plan plan = made->plan;
        plan.sampling = pm_neutral_sampling();
        plan.sampling.temperature = PM_MAX(made->plan.sampling.temperature, 1e-5f);
        pm_tiled_row row;
        if (pm_tiled_row_open(&row, passes, &plan, workspace) && row.tiles.max_logit < INFINITY) {
            row.tiles.scale = row.summary.scale = pm_scale(&plan.sampling);
            check_bounds(&plan, &row, seed);
            checked++;
        }
        trial_free(made);
    }
    free(workspace);
    cr_assert_gt(checked, trials(400));
}
