/* What the draws of both versions share: the best sum so far, and what it rules out. */
#ifndef PM_SAMPLING_LANES_CONTEST_H
#define PM_SAMPLING_LANES_CONTEST_H

#include "sampling/lanes_philox.h"
#include "sampling/lanes_rules.h"

typedef struct contest {
    const pm_tiles *tiles;
    const pm_stream *stream;
    pm_rank cutoff;
    pm_rank best_sum;
    pm_rank winner;
} contest;

/* Applies the rule itself to one token. True if it takes the lead. */
static inline bool enter(contest *draw, float logit, int32_t token, float noise)
{
    const pm_rank sum = pm_rank_of(pm_sum(logit, draw->tiles->scale, noise), token);
    if (sum <= draw->best_sum)
        return false;
    draw->best_sum = sum;
    draw->winner = pm_rank_of(logit, token);
    return true;
}

/* The first token by rank is the likeliest winner, so it goes first and sets the sum to beat. */
static inline contest contest_led_by(pm_rank top, const pm_tiles *tiles, const pm_stream *stream)
{
    contest draw = {.tiles = tiles, .stream = stream};
    const int32_t token = pm_rank_token(top);
    enter(&draw, pm_rank_value(top), token, pm_token_noise(stream, token));
    return draw;
}

/* The sum to reach from `token` on. After the token that has the best sum, a tie is not enough. */
static inline float sum_to_reach(const contest *draw, int32_t token)
{
    const uint32_t ordered = (uint32_t)(draw->best_sum >> 32);
    return pm_from_ordered(ordered + (token > pm_rank_token(draw->best_sum)));
}

/* The cutoff, raised to drop logits that no noise can lift to the best sum. It errs low. */
static inline pm_rank cutoff_in_reach(const contest *draw, float max_noise)
{
    const float best = pm_rank_value(draw->best_sum);
    const float lowest = (best - fabsf(best) * 0x1p-20f - (max_noise + 1e-3f)) / draw->tiles->scale;
    return lowest > pm_rank_value(draw->cutoff) ? pm_cutoff_at(lowest) : draw->cutoff;
}

#endif
