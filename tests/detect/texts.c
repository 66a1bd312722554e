#include "texts.h"

#include "prf/context.h"
#include "prf/version2.h"

#define VOCABULARY 50000

void set_secret(void)
{
    setenv("SECRET", "f0e1d2c3b4a5968778695a4b3c2d1e0f", 1);
}

double roll_unit(dice *seed)
{
    return ((double)(roll_bits(seed) >> 12) + 0.5) * 0x1p-52;
}

void fill_unmarked(dice *seed, int32_t *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tokens[i] = roll(seed, VOCABULARY);
}

void fill_prose(dice *seed, int32_t *tokens, size_t count)
{
    for (size_t i = 0; i < count;) {
        tokens[i++] = (int32_t)pow(VOCABULARY, roll_unit(seed));
        if (one_in(seed, 50))
            for (size_t from = (size_t)roll(seed, (int32_t)i), left = 12; left && i < count; left--)
                tokens[i++] = tokens[from++];
    }
}

static uint32_t word_at(uint64_t key, int32_t width, const int32_t *tokens, size_t position,
                        int32_t token)
{
    int32_t context[PM_MAX_CONTEXT_WIDTH];
    pm_context_at(tokens, (int64_t)position, width, context);
    const pm_stream stream = pm_keyed_stream(key, context, width);
    return pm_stream_word(&stream, token);
}

void mark(dice *seed, uint64_t key, int32_t *tokens, size_t start, size_t end, int choices)
{
    for (size_t i = start; i < end; i++) {
        const int32_t first = roll(seed, VOCABULARY);
        uint32_t highest = 0;
        for (int32_t token = first; token < first + choices; token++) {
            const uint32_t word = word_at(key, 4, tokens, i, token);
            tokens[i] = word >= highest ? token : tokens[i];
            highest = PM_MAX(highest, word);
        }
    }
}

pm_score examine(pm_detector *detector, const int32_t *tokens, size_t count, const double *weights,
                 uint32_t flags)
{
    const pm_sequence sequence = {tokens, count, weights};
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_examine(detector, &sequence, 1, flags, &score, &error));
    return score;
}

static bool is_repeat(const int32_t *tokens, size_t position, int32_t width)
{
    int32_t context[PM_MAX_CONTEXT_WIDTH], other[PM_MAX_CONTEXT_WIDTH];
    pm_context_at(tokens, (int64_t)position, width, context);
    for (size_t earlier = 0; earlier < position; earlier++) {
        pm_context_at(tokens, (int64_t)earlier, width, other);
        if (memcmp(context, other, (size_t)width * sizeof *context) == 0)
            return true;
    }
    return false;
}

static double version2_score(const pm_mark *scheme, const int32_t *tokens, size_t position,
                             int32_t token)
{
    int32_t context[PM_MAX_CONTEXT_WIDTH];
    pm_context_at(tokens, (int64_t)position, scheme->context_width, context);
    const pm_stream stream = pm_hashed_stream(scheme->keys, context, scheme->context_width);
    const uint32_t tile_word = pm_tile_word(&stream, token / 64);
    double clock = -log1p(-((tile_word >> 6) + 0.5) / 0x1p26) / 64;
    if (tile_word % 64 != (uint32_t)token % 64)
        clock -= log1p(-(pm_stream_word(&stream, token) + 0.5) / 0x1p32);
    return -log(-expm1(-clock));
}

double reference_score(const pm_mark *scheme, const int32_t *tokens, size_t position, int32_t token)
{
    if (scheme->version == PM_PRF_V2)
        return version2_score(scheme, tokens, position, token);
    const int32_t width = scheme->context_width;
    const double a = pm_uniform(word_at(scheme->keys[0].limbs[0], width, tokens, position, token));
    const double b = pm_uniform(word_at(scheme->keys[1].limbs[0], width, tokens, position, token));
    return -(1 - scheme->settings.alpha) * log1p(-a) - scheme->settings.alpha * log1p(-b);
}

void reference_scores(const pm_mark *scheme, const int32_t *tokens, size_t count, double *scores)
{
    for (size_t i = 0; i < count; i++)
        scores[i] = is_repeat(tokens, i, scheme->context_width)
                        ? NAN
                        : reference_score(scheme, tokens, i, tokens[i]);
}

/*
 * Uniformisation: a clock ticks at the fastest term's rate, and each tick ends the present term
 * with chance least / mean. The sum exceeds `score` if terms are left after a Poisson number of
 * ticks. Every step adds positive numbers, so nothing cancels.
 */
double reference_log_tail(const double *means, size_t count, double score)
{
    double least = means[0];
    for (size_t i = 1; i < count; i++)
        least = fmin(least, means[i]);
    const long double expected = score / least;
    long double *waiting = calloc(count + 1, sizeof *waiting), tail = 0, log_poisson = -expected;
    if (!waiting)
        abort();
    waiting[0] = 1;
    for (long ticks = 0; ticks < expected + 12 * sqrtl(expected) + 40; ticks++) {
        long double left = 0;
        for (size_t i = count; i-- > 0;) {
            const long double ending = waiting[i] * (least / means[i]);
            left += waiting[i];
            waiting[i] -= ending;
            waiting[i + 1] += ending;
        }
        tail += expl(log_poisson) * left;
        log_poisson += logl(expected / (ticks + 1));
    }
    free(waiting);
    return (double)logl(tail);
}
