/* From a scanned row to its token, which is the one that src/sampling/scalar.c chooses. */
#ifndef PM_KERNELS_CHOOSE_CUH
#define PM_KERNELS_CHOOSE_CUH

#include "kernels/eighths.cuh"
#include "kernels/weighing.cuh"

/* The first token by rank. Only one strip is read. */
PM_DEVICE int32_t block_first_token(const Row &row)
{
    pm_rank first = 0;
    for (int32_t i = threadIdx.x; i < STRIP; i += blockDim.x) {
        const int32_t token = pm_rank_token(row.top) + i;
        if (token < row.logits.count)
            first = PM_MAX(first, pm_rank_of(logit_of(row, token), token));
    }
    return pm_rank_token(block_max(first));
}

/* ---- The draw ---- */

/* What a group's noise is made from. pm_token_noise is the rule, but runs Philox for each token. */
struct GroupWords {
    bool by_tiles; /* under version 2 */
    uint32_t tile_word;
    pm_block words;
};

PM_DEVICE GroupWords group_words(const Row &row, int32_t index)
{
    read_afresh(); /* or Philox's twenty round keys are held */
    const pm_stream *stream = row.stream;
    const bool by_tiles = stream->version == PM_PRF_V2;
    return {by_tiles, by_tiles ? pm_tile_word(stream, index / (PM_TILE / GROUP)) : 0,
            pm_stream_group(stream, index)};
}

/* The members of a group, a bit each, whose sums may reach `bar`. */
PM_DEVICE unsigned contenders(const GroupWords &own, const Group &group, float scale, float bar)
{
    unsigned members = 0;
    PM_UNROLL
    for (int i = 0; i < GROUP; i++) {
        const float ceiling =
            own.by_tiles ? pm_tile_ceiling(own.tile_word) : pm_noise_ceiling(own.words.lane[i]);
        members |= (unsigned)(pm_sum(group.logit[i], scale, ceiling) >= bar) << i;
    }
    return members;
}

PM_DEVICE float member_noise(const GroupWords &own, int32_t token)
{
    const uint32_t word = pm_block_lane(own.words, token);
    return own.by_tiles ? pm_clock_noise(pm_clock(own.tile_word, token, word)) : pm_noise(word);
}

/* Raises `best` by the sums of the kept tokens, in the strips whose bound is at least `bar`. */
PM_DEVICE pm_rank block_best_sum(const Row &row, pm_rank cutoff, float bar, pm_rank best)
{
    block_visit_groups(
        row,
        [&](int32_t strip) {
            return head_at_most(row, strip) >= cutoff && bound_of(row, strip) >= bar;
        },
        [&](int32_t index, const Group &group) {
            const GroupWords own = group_words(row, index);
            /* A tile's best sum may be far below its bound, and is then the next round's bar. */
            const float least = own.by_tiles ? pm_rank_value(best) : bar;
            for (unsigned left = contenders(own, group, row.scale, least); left; left &= left - 1) {
                const int32_t token = index * GROUP + __ffs(left) - 1;
                const float logit = member_of(group, token % GROUP);
                if (pm_rank_of(logit, token) < cutoff)
                    continue;
                const float sum = pm_sum(logit, row.scale, member_noise(own, token));
                best = PM_MAX(best, pm_rank_of(sum, token));
            }
        });
    return block_max(best);
}

PM_DEVICE float block_highest_bound(const Row &row, pm_rank cutoff)
{
    float highest = -INFINITY;
    for_each_strip(row, [&](int32_t strip) {
        if (head_at_most(row, strip) >= cutoff)
            highest = fmaxf(highest, bound_of(row, strip));
    });
    return pm_from_ordered((uint32_t)block_max(pm_ordered(highest)));
}

/*
 * The winner among the tokens from `cutoff` up. A sum that reaches the bar beats every token whose
 * bound does not, so the bar starts just under the highest bound and drops only if none reaches it.
 */
PM_DEVICE int32_t block_draw(const Row &row, pm_rank cutoff)
{
    float bar = wants_bounds(row.plan->draw) ? block_highest_bound(row, cutoff) : -INFINITY;
    pm_rank best = pm_cutoff_at(-INFINITY);
    /* Version 2's bound gives a tile's best logit its best noise, some ln 64 above its own. */
    for (float drop = row.stream->version == PM_PRF_V1 ? 1.0f : 4.0f;; drop *= 2.0f) {
        bar = fmaxf(drop < PM_MAX_NOISE ? bar - drop : -INFINITY, pm_rank_value(best));
        best = block_best_sum(row, cutoff, bar, best);
        if (pm_rank_value(best) >= bar)
            return pm_rank_token(best);
    }
}

/* ---- top-p ---- */

/*
 * The winner within the nucleus, which is never built. If a winner has too much mass ranked before
 * it, only higher ranks can be in the nucleus, and they draw again: about 1 - ln p draws in all.
 */
PM_DEVICE int32_t block_draw_in_nucleus(const Row &row)
{
    const Nucleus &nucleus = kept().nucleus;
    for (pm_rank cutoff = kept().cutoff;;) {
        const int32_t token = block_draw(row, cutoff);
        if (nucleus.high == 0)
            return token;
        cutoff = pm_rank_of(logit_of(row, token), token) + 1;
        const uint64_t before = block_mass(row, cutoff);
        if (nucleus.low <= before && before < nucleus.high)
            block_refine_nucleus(row);
        if (before < nucleus.low)
            return token;
    }
}

/* ---- The whole choice ---- */

/* Applies the filters to a row that is left to chance, and draws. It leaves kept() set. */
PM_DEVICE int32_t block_choose(const Row &row)
{
    const pm_plan &draw = row.plan->draw;
    pm_rank cutoff = finite_logits();
    if (pm_has_top_k(&sampling_of(row), row.logits.count))
        cutoff = block_filter(row, cutoff, BY_COUNT, sampling_of(row).top_k);

    const bool weighs_here = draw.wants_probability && !row.weighing;
    Nucleus nucleus = {0, 0};
    if (sampling_of(row).top_p < 1.0f)
        nucleus = wants_masses(draw) && !weighs_here ? block_estimate_nucleus(row)
                                                     : block_measure_nucleus(row, cutoff);
    if (weighs_here && nucleus.high > 0) {
        /* A probability needs the mass that is kept, and so the cutoff itself. */
        cutoff = block_filter(row, cutoff, BY_MASS, nucleus.high);
        nucleus = {0, 0};
    }

    const pm_rank min_p_cutoff = pm_min_p_cutoff(&sampling_of(row), max_logit(row));
    block_set_kept({PM_MAX(cutoff, min_p_cutoff), nucleus});
    return block_draw_in_nucleus(row);
}

/* Of a token from block_choose, for a plan that wants it. */
PM_DEVICE float block_probability(const Row &row, int32_t token)
{
    const uint64_t mass = row.weighing ? block_weighed_mass(row) : block_mass(row, kept().cutoff);
    return pm_probability(logit_of(row, token), max_logit(row), row.scale, mass);
}

#endif
