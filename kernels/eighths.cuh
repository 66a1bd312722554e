/*
 * What a drawn token adds to its opening. Bounds on the kept mass are tried first, and settle all
 * but the few tokens that lie on the edge between two eighths. `logit` is that of the drawn token.
 */
#ifndef PM_KERNELS_EIGHTHS_CUH
#define PM_KERNELS_EIGHTHS_CUH

#include "kernels/mass.cuh"

PM_DEVICE int32_t settle(const Row &row, float logit, uint64_t low, uint64_t high)
{
    const pm_winner winner = {logit, max_logit(row), row.scale, row.plan->draw.max_eighths};
    return pm_settle_eighths(&winner, low, high);
}

PM_DEVICE uint64_t mass_ceiling(const Row &row, float logit)
{
    return pm_mass_ceiling(logit, max_logit(row), row.scale);
}

PM_DEVICE int32_t block_eighths_without_nucleus(const Row &row, float logit)
{
    if (wants_masses(row.plan->draw)) {
        /* Each token that min-p drops is lighter than its cutoff. */
        const MassBounds total = block_estimate_mass(row);
        const uint64_t dropped = mass_ceiling(row, pm_rank_value(kept().cutoff)) * row.logits.count;
        const int32_t eighths =
            settle(row, logit, total.low - PM_MIN(dropped, total.low), total.high);
        if (eighths != PM_UNSETTLED)
            return eighths;
    }
    const uint64_t mass = block_mass(row, kept().cutoff);
    return settle(row, logit, mass, mass);
}

/*
 * The kept mass exceeds top-p's target by less than the last kept token. So this walks down from
 * the drawn token until that one is too light to matter. If it passes the whole nucleus instead, it
 * sets the kept cutoff there, and gives PM_UNSETTLED.
 */
PM_DEVICE int32_t block_eighths_from_bounds(const Row &row, float logit)
{
    constexpr int STRIDES = 6;
    constexpr float NATS_A_STRIDE = 2.0f;
    const Nucleus &nucleus = kept().nucleus;
    float last = logit; /* the nucleus ends at or below this */
    PM_ROLLED
    for (int stride = 0; stride < STRIDES; stride++) {
        const int32_t eighths =
            settle(row, logit, nucleus.low, nucleus.high + mass_ceiling(row, last));
        if (eighths != PM_UNSETTLED)
            return eighths;
        last = fmaxf(last - NATS_A_STRIDE / row.scale, -FLT_MAX);
        const uint64_t above = block_mass(row, pm_cutoff_at(last));
        if (above >= nucleus.high)
            block_set_kept({pm_cutoff_at(last), nucleus});
        if (above >= nucleus.low)
            break;
    }
    return PM_UNSETTLED;
}

PM_DEVICE int32_t block_eighths_in_nucleus(const Row &row, float logit)
{
    const Nucleus &nucleus = kept().nucleus;
    if (wants_masses(row.plan->draw) &&
        (sampling_of(row).min_p <= 0.0f || block_mass(row, kept().cutoff) >= nucleus.high)) {
        const int32_t eighths = block_eighths_from_bounds(row, logit);
        if (eighths != PM_UNSETTLED)
            return eighths;
    }
    PM_ROLLED
    for (;;) {
        /* The prefix that reaches the lower bound is the nucleus, unless it ends in between. */
        const uint64_t mass =
            block_mass(row, block_filter(row, kept().cutoff, BY_MASS, nucleus.low));
        if (mass < nucleus.low || mass >= nucleus.high)
            return settle(row, logit, mass, mass);
        block_refine_nucleus(row);
    }
}

/* For a draw among the kept tokens. */
PM_DEVICE int32_t block_eighths(const Row &row, float logit)
{
    return kept().nucleus.high == 0 ? block_eighths_without_nucleus(row, logit)
                                    : block_eighths_in_nucleus(row, logit);
}

#endif
