/* The sampling rules once more, in float64 with libm and qsort, sharing only Philox. */
#include "trial.h"

#include <stdlib.h>

#define MARGIN 1e-4

typedef struct entry {
    double logit;
    int32_t token;
    int32_t in_prompt, in_output;
} entry;

static double from_float16(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static double input_at(const pm_plan *plan, int32_t token)
{
    const uint16_t *halves = plan->logits;
    const float *floats = plan->logits;
    switch (plan->logit_type) {
    case PM_FLOAT16: return from_float16(halves[token]);
    case PM_BFLOAT16: return pm_bits_float((uint32_t)halves[token] << 16);
    case PM_PROBABILITIES: return (float)log((double)floats[token]);
    default: return floats[token];
    }
}

/* Penalties give float32 logits, and their rounding decides ties. */
static double penalized(const entry *item, const pm_sampling_params *sampling)
{
    float logit = (float)item->logit;
    if (item->in_prompt || item->in_output)
        logit =
            logit > 0 ? logit / sampling->repetition_penalty : logit * sampling->repetition_penalty;
    if (item->in_output) {
        logit -= sampling->frequency_penalty * (float)item->in_output;
        logit -= sampling->presence_penalty;
    }
    return logit;
}

static int by_rank(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->logit != b->logit)
        return a->logit > b->logit ? -1 : 1;
    return a->token - b->token;
}

/* Sorts the tokens that can be drawn, and gives their number. */
static int32_t sort_row(const pm_plan *plan, entry *row)
{
    for (int32_t i = 0; i < plan->transcript.length; i++) {
        entry *item = &row[pm_transcript_at(&plan->transcript, i)];
        *(i < plan->transcript.prompt_length ? &item->in_prompt : &item->in_output) += 1;
    }
    int32_t count = 0;
    for (int32_t token = 0; token < plan->vocab_size; token++) {
        entry item = row[token];
        item.token = token;
        item.logit = input_at(plan, token);
        if (plan->logit_type != PM_PROBABILITIES)
            item.logit = penalized(&item, &plan->sampling);
        if (item.logit > -INFINITY)
            row[count++] = item;
    }
    qsort(row, (size_t)count, sizeof *row, by_rank);
    return count;
}

static double log_weight(const pm_plan *plan, const entry *row, int32_t index)
{
    return (row[index].logit - row[0].logit) / plan->sampling.temperature;
}

static double mass_of(const pm_plan *plan, const entry *row, int32_t count)
{
    double mass = 0;
    for (int32_t i = 0; i < count; i++)
        mass += exp(log_weight(plan, row, i));
    return mass;
}

/* How many tokens the filters keep, with each boundary moved outward by `slack`. */
static int32_t kept_count(const pm_plan *plan, const entry *row, int32_t count, double slack)
{
    const pm_sampling_params *sampling = &plan->sampling;
    if (sampling->top_k > 0 && sampling->top_k < count)
        count = sampling->top_k;
    const double needed =
        sampling->top_p < 1 ? (sampling->top_p + slack) * mass_of(plan, row, count) : INFINITY;
    const double ulps = 4 * FLT_EPSILON * fabs(row[0].logit) / sampling->temperature;
    const double lightest = log((double)sampling->min_p) - slack - copysign(ulps, slack);
    int32_t kept = 1;
    for (double held = 1; kept < count && held < needed && log_weight(plan, row, kept) >= lightest;)
        held += exp(log_weight(plan, row, kept++));
    return kept;
}

static uint32_t word_at(const pm_stream *stream, uint32_t index)
{
    const pm_block counter = {
        {index / 4, stream->counter[0], stream->counter[1], stream->counter[2]}};
    return pm_philox(counter, stream->key[0], stream->key[1]).lane[index % 4];
}

double trial_clock(uint32_t tile_word, int32_t token, uint32_t word)
{
    const double least = -log1p(-((tile_word >> 6) + 0.5) / 0x1p26) / 64;
    if ((uint32_t)token % 64 == (tile_word & 63))
        return least;
    return least - log1p(-(word + 0.5) / 0x1p32);
}

double trial_noise(const pm_stream *stream, int32_t token)
{
    const uint32_t word = word_at(stream, (uint32_t)token);
    if (stream->version == PM_PRF_V1)
        return -log(-log((double)pm_uniform(word)));
    return -log(trial_clock(word_at(stream, 0x80000000u + (uint32_t)token / 64), token, word));
}

/* Sums are float32, so those beyond its range are all equal. */
static double sum_of(const pm_plan *plan, const entry *item)
{
    const double noise = trial_noise(&plan->stream, item->token);
    return fmax(-FLT_MAX, fmin(FLT_MAX, item->logit / plan->sampling.temperature + noise));
}

static const char *judge_draw(const pm_plan *plan, const entry *row, int32_t count, int32_t token,
                              double probability)
{
    const int32_t surely = kept_count(plan, row, count, -MARGIN);
    const int32_t perhaps = kept_count(plan, row, count, MARGIN);
    int32_t index = 0;
    while (index < perhaps && row[index].token != token)
        index++;
    if (index == perhaps)
        return "the filters drop this token";

    const double sum = sum_of(plan, &row[index]);
    for (int32_t i = 0; i < PM_MAX(surely, index); i++)
        if (sum_of(plan, &row[i]) - sum > fmax(MARGIN, 4 * FLT_EPSILON * fabs(sum)))
            return "a kept token has a larger sum";

    /* A logarithm's rounding is magnified by a low temperature. */
    const double rounding = plan->logit_type == PM_PROBABILITIES
                                ? 4 * FLT_EPSILON * fabs(row[0].logit) / plan->sampling.temperature
                                : 0;
    const double weight = exp(log_weight(plan, row, index)), error = exp(MARGIN + rounding);
    if (!(probability <= weight / mass_of(plan, row, surely) * error + 1e-18 &&
          probability >= weight / mass_of(plan, row, perhaps) / error - 1e-18))
        return "the probability is wrong";
    return NULL;
}

static bool has_right_eighths(const pm_plan *plan, pm_drawn drawn)
{
    const double eighths = -8 * log((double)drawn.probability);
    return drawn.eighths >= fmin(floor(eighths - MARGIN), plan->max_eighths) &&
           drawn.eighths <= fmin(floor(eighths + MARGIN), plan->max_eighths);
}

const char *trial_judge(const pm_plan *plan, pm_row_status status, pm_drawn drawn)
{
    const pm_sampling_params *sampling = &plan->sampling;
    entry *row = calloc((size_t)plan->vocab_size, sizeof *row);
    if (!row)
        abort();
    const int32_t count = sort_row(plan, row);
    const char *fault;
    if (count == 0)
        fault = status == PM_ROW_NOTHING_TO_DRAW && drawn.token == 0 ? NULL
                                                                     : "there is nothing to draw";
    else if (status != PM_ROW_OK)
        fault = "the row failed";
    else if (!has_right_eighths(plan, drawn))
        fault = "the eighths are not those of the probability";
    else if (sampling->temperature < 1e-5f || sampling->top_k == 1 || sampling->top_p == 0 ||
             row[0].logit == INFINITY)
        fault = drawn.token == row[0].token && drawn.probability == 1
                    ? NULL
                    : "the first by rank must win";
    else
        fault = judge_draw(plan, row, count, drawn.token, drawn.probability);
    free(row);
    return fault;
}
