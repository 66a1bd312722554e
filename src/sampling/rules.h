/*
 * From logits to the tokens that may be drawn: the rules that every back end applies, on host and
 * device. They use only exactly rounded operations and integer sums, so that the token is the same
 * wherever, and in whatever order, a row is worked through.
 */
#ifndef PM_SAMPLING_RULES_H
#define PM_SAMPLING_RULES_H

#include "base/fmath.h"
#include "sampling/params.h"

#include <philomark/sampling.h>

/* ---- Logits ---- */

PM_INLINE size_t pm_logit_size(pm_logit_type type)
{
    return type == PM_FLOAT16 || type == PM_BFLOAT16 ? 2 : 4;
}

PM_INLINE const void *pm_logits_from(const void *logits, pm_logit_type type, int64_t offset)
{
    return (const char *)logits + (size_t)offset * pm_logit_size(type);
}

PM_INLINE float pm_without_nan(float logit)
{
    return logit > -INFINITY ? logit : -INFINITY;
}

PM_INLINE float pm_probability_logit(float probability)
{
    if (!(probability > 0.0f))
        return -INFINITY;
    return probability < INFINITY ? pm_log(probability) : INFINITY;
}

/* Element `index` of a row as a float32 logit; never NaN. */
PM_INLINE float pm_logit_at(const void *row, pm_logit_type type, int64_t index)
{
    switch (type) {
    case PM_FLOAT16: return pm_without_nan(pm_from_float16(((const uint16_t *)row)[index]));
    case PM_BFLOAT16: return pm_without_nan(pm_from_bfloat16(((const uint16_t *)row)[index]));
    case PM_PROBABILITIES: return pm_probability_logit(((const float *)row)[index]);
    default: return pm_without_nan(((const float *)row)[index]);
    }
}

/* ---- Penalties ---- */

PM_INLINE bool pm_has_penalties(const pm_sampling_params *sampling, pm_logit_type type)
{
    return type != PM_PROBABILITIES &&
           (sampling->repetition_penalty != 1.0f || sampling->frequency_penalty != 0.0f ||
            sampling->presence_penalty != 0.0f);
}

/* For a token of the prompt or the output, which has it `output_count` times. */
PM_INLINE float pm_penalize(float logit, const pm_sampling_params *sampling, uint32_t output_count)
{
    const float repetition = sampling->repetition_penalty;
    logit = logit > 0.0f ? logit / repetition : logit * repetition;
    if (output_count > 0)
        logit =
            logit - sampling->frequency_penalty * (float)output_count - sampling->presence_penalty;
    return pm_without_nan(logit);
}

/* ---- Rank ---- */

/*
 * A token's place in the order "by value, descending, then by id, ascending": the larger rank
 * comes first. Filters keep the tokens from some rank up, which is their cutoff. Ranking sums in
 * place of logits gives the winner of the draw.
 */
typedef uint64_t pm_rank;

/* An integer that orders as the float does. Adding zero makes the two zeros one. */
PM_INLINE uint32_t pm_ordered(float value)
{
    const uint32_t bits = pm_float_bits(value + 0.0f);
    return bits >> 31 ? ~bits : bits | 0x80000000u;
}

PM_INLINE float pm_from_ordered(uint32_t ordered)
{
    return pm_bits_float(ordered >> 31 ? ordered & 0x7FFFFFFFu : ~ordered);
}

PM_INLINE pm_rank pm_rank_of(float value, int32_t token)
{
    return (pm_rank)pm_ordered(value) << 32 | (uint32_t)(INT32_MAX - token);
}

PM_INLINE float pm_rank_value(pm_rank rank)
{
    return pm_from_ordered((uint32_t)(rank >> 32));
}

/* Also takes a rank plus 1, the cutoff that just drops a token. For token 0 that gives -1. */
PM_INLINE int32_t pm_rank_token(pm_rank rank)
{
    return (int32_t)((uint32_t)INT32_MAX - (uint32_t)rank);
}

/* The cutoff that keeps every token whose logit is at least `logit`. */
PM_INLINE pm_rank pm_cutoff_at(float logit)
{
    return pm_rank_of(logit, INT32_MAX);
}

/* ---- Filters ---- */

/* A greedy row, like one that holds +inf, gives its first token by rank with probability 1. */
PM_INLINE bool pm_is_greedy(const pm_sampling_params *sampling)
{
    return sampling->temperature < 1e-5f || sampling->top_k == 1 || sampling->top_p <= 0.0f;
}

PM_INLINE bool pm_has_top_k(const pm_sampling_params *sampling, int32_t vocab_size)
{
    return sampling->top_k > 0 && sampling->top_k < vocab_size;
}

/* What logits are multiplied by. */
PM_INLINE float pm_scale(const pm_sampling_params *sampling)
{
    return 1.0f / sampling->temperature;
}

/* The cutoff of min-p. With min-p off it still drops -inf, which no draw may give. */
PM_INLINE pm_rank pm_min_p_cutoff(const pm_sampling_params *sampling, float max_logit)
{
    if (sampling->min_p <= 0.0f)
        return pm_cutoff_at(-FLT_MAX);
    const float lowest = fmaf(sampling->temperature, pm_log(sampling->min_p), max_logit);
    return pm_cutoff_at(PM_MAX(lowest, -FLT_MAX));
}

/* The mass of the largest logit. A row of PM_MAX_VOCAB_SIZE such tokens still sums in 64 bits. */
#define PM_UNIT_MASS 0x1p39f

/* A token's probability over that of the largest logit, which must be finite. */
PM_INLINE float pm_weight(float logit, float max_logit, float scale)
{
    return pm_exp2((logit - max_logit) * (scale * PM_LOG2_E));
}

/* The weight in fixed point, so that sums are exact. */
PM_INLINE uint64_t pm_mass(float logit, float max_logit, float scale)
{
    return (uint64_t)(pm_weight(logit, max_logit, scale) * PM_UNIT_MASS);
}

/* No token whose logit is at most this one has more mass, although pm_exp2 may wobble by an ulp. */
PM_INLINE uint64_t pm_mass_ceiling(float logit, float max_logit, float scale)
{
    const uint64_t mass = pm_mass(logit, max_logit, scale);
    return mass + (mass >> 20) + 1;
}

/*
 * top-p keeps a token if the mass ranked before it is below this. `total` is the mass that top-k
 * left. The result never falls as `total` grows, so bounds on the total give bounds on it.
 */
PM_INLINE uint64_t pm_nucleus_mass(uint64_t total, float top_p)
{
    return (uint64_t)ceil((double)total * top_p);
}

/* A token's probability among the tokens that every filter kept. */
PM_INLINE float pm_probability(float logit, float max_logit, float scale, uint64_t kept_mass)
{
    return pm_weight(logit, max_logit, scale) * PM_UNIT_MASS / (float)kept_mass;
}

/* ---- Eighths ---- */

/*
 * How unlikely a token was, in whole eighths of a nat, up to `most`. It never rises with the
 * probability, so bounds on the kept mass give bounds on it.
 */
PM_INLINE int32_t pm_eighths(float probability, int32_t most)
{
    const int32_t eighths = probability < 1.0f ? (int32_t)(-8.0f * pm_log(probability)) : 0;
    return PM_MIN(eighths, most);
}

/* A drawn token whose eighths are wanted. */
typedef struct pm_winner {
    float logit, max_logit, scale;
    int32_t max_eighths;
} pm_winner;

#define PM_UNSETTLED (-1)

/* The winner's eighths if every kept mass within the bounds gives the same, or PM_UNSETTLED. */
PM_INLINE int32_t pm_settle_eighths(const pm_winner *winner, uint64_t low, uint64_t high)
{
    const float logit = winner->logit, max_logit = winner->max_logit, scale = winner->scale;
    const uint64_t least = PM_MAX(low, (uint64_t)PM_UNIT_MASS); /* the largest logit is kept */
    const int32_t most = winner->max_eighths;
    const int32_t eighths = pm_eighths(pm_probability(logit, max_logit, scale, least), most);
    const bool settled = eighths == pm_eighths(pm_probability(logit, max_logit, scale, high), most);
    return settled ? eighths : PM_UNSETTLED;
}

#endif
