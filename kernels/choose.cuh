/* From a scanned row to its token, which is the one that src/sampling/scalar.c chooses. */
#ifndef PM_KERNELS_CHOOSE_CUH
#define PM_KERNELS_CHOOSE_CUH

#include "kernels/select.cuh"

PM_DEVICE const pm_settings &settings_of(const Row &row)
{
    return row.plan->draw.settings;
}

PM_DEVICE float max_logit(const Row &row)
{
    return pm_rank_value(row.top);
}

/* The cutoff before any filter. */
PM_DEVICE pm_rank finite_logits()
{
    return pm_cutoff_at(-FLT_MAX);
}

PM_DEVICE Weight mass_weight(const Row &row)
{
    return {true, max_logit(row), pm_scale(&settings_of(row))};
}

PM_DEVICE uint64_t block_mass(const Row &row, pm_rank cutoff)
{
    const Weight weight = mass_weight(row);
    uint64_t mass = 0;
    block_visit_ranks(row, cutoff, [&](pm_rank rank) { mass += weigh(weight, rank); });
    return block_sum(mass);
}

/* The first token by rank. Only one tile is read. */
PM_DEVICE int32_t block_first_token(const Row &row)
{
    pm_rank first = 0;
    for (int32_t i = threadIdx.x; i < TILE; i += blockDim.x) {
        const int32_t token = pm_rank_token(row.top) + i;
        if (token < row.logits.count)
            first = PM_MAX(first, pm_rank_of(logit_of(row, token), token));
    }
    return pm_rank_token(block_max(first));
}

/* ---- The draw ---- */

/* Raises `best` by the sums of the kept tokens, in the tiles whose bound is at least `bar`. */
PM_DEVICE pm_rank block_best_sum(const Row &row, pm_rank cutoff, float bar, pm_rank best)
{
    const float scale = pm_scale(&settings_of(row));
    block_visit_groups(
        row,
        [&](int32_t tile) {
            return head_at_most(row, tile) >= cutoff && row.tiles[tile].bound >= bar;
        },
        [&](int32_t index, const Group &group) {
            const pm_block words = pm_stream_group(&row.plan->draw.stream, index);
            PM_UNROLL
            for (int i = 0; i < GROUP; i++) {
                const int32_t token = index * GROUP + i;
                const float logit = group.logit[i];
                if (pm_sum(logit, scale, pm_noise_ceiling(words.lane[i])) < bar ||
                    pm_rank_of(logit, token) < cutoff)
                    continue;
                const pm_rank sum =
                    pm_rank_of(pm_sum(logit, scale, pm_noise(words.lane[i])), token);
                best = PM_MAX(best, sum);
            }
        });
    return block_max(best);
}

PM_DEVICE float block_highest_bound(const Row &row, pm_rank cutoff)
{
    float highest = -INFINITY;
    for_each_tile(row, [&](int32_t tile) {
        if (head_at_most(row, tile) >= cutoff)
            highest = fmaxf(highest, row.tiles[tile].bound);
    });
    return pm_from_ordered((uint32_t)block_max(pm_ordered(highest)));
}

/*
 * The winner among the tokens from `cutoff` up. A sum that reaches the bar beats every token whose
 * bound does not, so the bar starts just under the highest bound and drops only if none reaches it.
 */
PM_DEVICE int32_t block_draw(const Row &row, pm_rank cutoff)
{
    const float highest =
        wants_bounds(row.plan->draw) ? block_highest_bound(row, cutoff) : -INFINITY;
    pm_rank best = pm_cutoff_at(-INFINITY);
    for (float drop = 1.0f;; drop *= 3.0f) {
        const float bar =
            fmaxf(drop < PM_MAX_NOISE ? highest - drop : -INFINITY, pm_rank_value(best));
        best = block_best_sum(row, cutoff, bar, best);
        if (pm_rank_value(best) >= bar)
            return pm_rank_token(best);
    }
}

/* ---- top-p ---- */

/* Bounds on pm_nucleus_mass. Both are 0 if there is no nucleus to keep within. */
struct Nucleus {
    uint64_t low, high;
};

/* The exact mass of the nucleus, among the tokens from `cutoff` up. */
PM_DEVICE Nucleus block_measure_nucleus(const Row &row, pm_rank cutoff)
{
    const uint64_t total = block_mass(row, cutoff);
    const uint64_t mass = pm_nucleus_mass(total, settings_of(row).top_p);
    return {mass, mass};
}

/*
 * The same for the whole row, from the tiles' estimates. A weight of one unit or more has an
 * exponent above -39, so the roundings of the two sums part it by less than 1e-5. Truncation and
 * the smaller weights make at most a unit for each token and each tile.
 */
PM_DEVICE Nucleus block_estimate_nucleus(const Row &row)
{
    const Weight weight = mass_weight(row);
    uint64_t total = 0;
    for_each_tile(row, [&](int32_t tile) {
        const float head = pm_weight(row.tiles[tile].max, weight.max_logit, weight.scale);
        total += (uint64_t)(head * row.tiles[tile].mass * PM_UNIT_MASS);
    });
    total = block_sum(total);
    const uint64_t slack = (total >> 15) + 2 * (uint64_t)row.logits.count;
    const float top_p = settings_of(row).top_p;
    return {pm_nucleus_mass(total - slack, top_p), pm_nucleus_mass(total + slack, top_p)};
}

/*
 * The winner within the nucleus, which is never built. If a winner has too much mass ranked before
 * it, only higher ranks can be in the nucleus, and they draw again: about 1 - ln p draws in all.
 */
PM_DEVICE int32_t block_draw_in_nucleus(const Row &row, pm_rank cutoff, Nucleus nucleus)
{
    for (;;) {
        const int32_t token = block_draw(row, cutoff);
        if (nucleus.high == 0)
            return token;
        cutoff = pm_rank_of(logit_of(row, token), token) + 1;
        const uint64_t before = block_mass(row, cutoff);
        if (nucleus.low <= before && before < nucleus.high)
            nucleus = block_measure_nucleus(row, finite_logits());
        if (before < nucleus.low)
            return token;
    }
}

/* ---- The whole choice ---- */

PM_DEVICE Outcome block_choose(const Row &row, bool wants_probability)
{
    if (max_logit(row) == -INFINITY)
        return {PM_ROW_NOTHING_TO_DRAW, 0, 0.0f};
    if (max_logit(row) == INFINITY || pm_is_greedy(&settings_of(row)))
        return {PM_ROW_OK, block_first_token(row), 1.0f};

    pm_rank cutoff = finite_logits();
    if (pm_has_top_k(&settings_of(row), row.logits.count))
        cutoff = block_filter(row, cutoff, {false, 0.0f, 0.0f}, settings_of(row).top_k);

    Nucleus nucleus = {0, 0};
    if (wants_masses(row.plan->draw) && !wants_probability)
        nucleus = block_estimate_nucleus(row);
    else if (settings_of(row).top_p < 1.0f)
        nucleus = block_measure_nucleus(row, cutoff);
    if (wants_probability && nucleus.high > 0) {
        /* A probability needs the mass that is kept, and so the cutoff itself. */
        cutoff = block_filter(row, cutoff, mass_weight(row), nucleus.high);
        nucleus = {0, 0};
    }

    const pm_rank min_p_cutoff = pm_min_p_cutoff(&settings_of(row), max_logit(row));
    cutoff = PM_MAX(cutoff, min_p_cutoff);
    const int32_t token = block_draw_in_nucleus(row, cutoff, nucleus);
    if (!wants_probability)
        return {PM_ROW_OK, token, 0.0f};
    const uint64_t kept = block_mass(row, cutoff);
    const float scale = pm_scale(&settings_of(row));
    return {PM_ROW_OK, token, pm_probability(logit_of(row, token), max_logit(row), scale, kept)};
}

#endif
