/*
 * The Gumbel mark, under one key or two. A token scores -ln(1 - u), which without a mark is a unit
 * exponential. With two keys, each key's score weighs as much as its share of the steps.
 */
#include "schemes/scheme.h"

#include "base/error.h"
#include "schemes/gumbel/derive.h"
#include "schemes/gumbel/tail.h"

#include <math.h>

/* A product of complements stays above 2 to the minus this, so it cannot underflow. */
#define PRODUCT_BITS 960

/* How many complements are worked out at once, at most. */
#define BATCH 320

/* vLLM's config has `alpha` for one key too, where it changes nothing. */
static const pm_setting settings[] = {
    {"alpha", PM_TYPE_REAL, PM_VLLM | PM_ALWAYS_HASHED, PM_MEMBER(pm_scheme_settings, alpha),
     PM_RANGE(0, 1)},
    {.name = NULL},
};

static pm_status prepare_one_key(pm_mark *mark, pm_error *error)
{
    (void)error;
    mark->settings.alpha = 0;
    return PM_OK;
}

static pm_status prepare_two_keys(pm_mark *mark, pm_error *error)
{
    if (mark->prf->key_size != PM_RAW_KEY_SIZE)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "prf %s has no dual key, since keys A and B are raw keys of 64 bits. Use "
                       "algorithm gumbel, and let opening_nats vary the answers",
                       mark->prf->name);
    mark->dual_key = true;
    PM_TRY(pm_key_derive(&mark->keys[0], "key_a", error));
    return pm_key_derive(&mark->keys[1], "key_b", error);
}

static double share_of_key(const pm_mark *mark, size_t key)
{
    return key ? mark->settings.alpha : 1 - mark->settings.alpha;
}

static void apply_key(const pm_mark *mark, const pm_keyed_tokens *text)
{
    for (size_t key = 0; key < mark->scheme->words_per_token; key++)
        if (share_of_key(mark, key) > 0)
            mark->prf->words(&mark->keys[key], text->padded, mark->context_width, text->n_tokens,
                             text->hashes, pm_keyed_words(text, key));
}

/* 1 - u for up to `most` of the scored tokens, from `first` on. Returns how many. */
static size_t complements_from(const pm_mark *mark, const pm_keyed_tokens *text, size_t key,
                               size_t first, size_t most, double *complements)
{
    const size_t count = PM_MIN(most, text->n_scored - first);
    mark->prf->complements(pm_keyed_words(text, key), text->positions + first, count, complements);
    return count;
}

static void score_each(const pm_mark *mark, const pm_keyed_tokens *text, double *scores)
{
    memset(scores, 0, text->n_scored * sizeof *scores);
    for (size_t key = 0; key < mark->scheme->words_per_token; key++) {
        const double share = share_of_key(mark, key);
        for (size_t first = 0; share > 0 && first < text->n_scored; first += BATCH) {
            double complements[BATCH];
            const size_t count = complements_from(mark, text, key, first, BATCH, complements);
            for (size_t i = 0; i < count; i++)
                scores[first + i] -= share * log(complements[i]);
        }
    }
}

/* A sum of logarithms is the logarithm of a product, which is far cheaper. */
static double sum_under_key(const pm_mark *mark, const pm_keyed_tokens *text, size_t key)
{
    const size_t per_log = PRODUCT_BITS / (size_t)mark->prf->complement_bits;
    const size_t batch = BATCH / per_log * per_log;
    double sum = 0;
    for (size_t first = 0; first < text->n_scored; first += batch) {
        double complements[BATCH];
        const size_t count = complements_from(mark, text, key, first, batch, complements);
        for (size_t start = 0; start < count; start += per_log) {
            double product = 1;
            for (size_t i = start; i < PM_MIN(start + per_log, count); i++)
                product *= complements[i];
            sum -= log(product);
        }
    }
    return sum;
}

static double score_sum(const pm_mark *mark, const pm_keyed_tokens *text)
{
    double sum = 0;
    for (size_t key = 0; key < mark->scheme->words_per_token; key++)
        if (share_of_key(mark, key) > 0)
            sum += share_of_key(mark, key) * sum_under_key(mark, text, key);
    return sum;
}

static double log_tail(const pm_mark *mark, size_t n, const double *weights, double score)
{
    return pm_log_tail(n, weights, mark->settings.alpha, score);
}

static pm_score_model score_model(const pm_mark *mark)
{
    const double alpha = mark->settings.alpha;
    return (pm_score_model){
        .mean = 1, .variance = 1 - 2 * alpha * (1 - alpha), .weak = 1.7, .strong = 3};
}

/* Takes a marked token's score for an exponential too. */
static pm_likelihood likelihood(const pm_mark *mark, double strength)
{
    (void)mark;
    return (pm_likelihood){.slope = 1 - 1 / strength, .offset = log(strength)};
}

#define GUMBEL_SCHEME                                                                              \
    .settings = settings, .can_mark = true, .repeat_unit = PM_SAME_CONTEXT,                        \
    .apply_key = apply_key, .score_each = score_each, .score_sum = score_sum,                      \
    .log_tail = log_tail, .score_model = score_model, .log_tail_floor = pm_log_tail_floor,         \
    .likelihood = likelihood

const pm_scheme *pm_gumbel_scheme(void)
{
    static const pm_scheme scheme = {
        .name = "gumbel", .prepare = prepare_one_key, .words_per_token = 1, GUMBEL_SCHEME};
    return &scheme;
}

const pm_scheme *pm_dual_key_scheme(void)
{
    static const pm_scheme scheme = {.name = "dual_key_gumbel",
                                     .prepare = prepare_two_keys,
                                     .words_per_token = 2,
                                     GUMBEL_SCHEME};
    return &scheme;
}
