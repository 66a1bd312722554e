#include "schemes/gumbel/score.h"

#include <math.h>

/* A product of complements stays above 2 to the minus this, so it cannot underflow. */
#define PRODUCT_BITS 960

/* How many complements are worked out at once, at most. */
#define BATCH 320

static double share_of_key(const pm_mark *mark, size_t key)
{
    return key ? mark->settings.alpha : 1 - mark->settings.alpha;
}

void pm_gumbel_apply_key(const pm_mark *mark, const pm_keyed_tokens *text)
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

void pm_gumbel_score_each(const pm_mark *mark, const pm_keyed_tokens *text, double *scores)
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

double pm_gumbel_score_sum(const pm_mark *mark, const pm_keyed_tokens *text)
{
    double sum = 0;
    for (size_t key = 0; key < mark->scheme->words_per_token; key++)
        if (share_of_key(mark, key) > 0)
            sum += share_of_key(mark, key) * sum_under_key(mark, text, key);
    return sum;
}

double pm_gumbel_log_tail(const pm_mark *mark, size_t n, const double *weights, double score)
{
    return pm_log_tail(n, weights, mark->settings.alpha, score);
}

pm_score_model pm_gumbel_score_model(const pm_mark *mark)
{
    const double alpha = mark->settings.alpha;
    return (pm_score_model){
        .mean = 1, .variance = 1 - 2 * alpha * (1 - alpha), .weak = 1.7, .strong = 3};
}

/* Takes a marked token's score for an exponential too. */
pm_likelihood pm_gumbel_likelihood(const pm_mark *mark, double strength)
{
    (void)mark;
    return (pm_likelihood){.slope = 1 - 1 / strength, .offset = log(strength)};
}
