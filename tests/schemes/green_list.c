#include "schemes/green_list.h"

#include "prf/philox_words.h"

#include <math.h>

static void wide_words(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                       uint32_t *hashes, uint32_t *words)
{
    const uint64_t folded = key->limbs[0] ^ key->limbs[1] ^ key->limbs[2] ^ key->limbs[3];
    pm_philox_words_scalar(folded, padded, width, count, hashes, words);
}

static const pm_prf *wide_prf(void)
{
    static const pm_prf prf = {.name = "wide",
                               .key_size = PM_MAX_KEY_SIZE,
                               .salt = "philomark-v2",
                               .words = wide_words,
                               .complements = pm_philox_complements,
                               .complement_bits = 24};
    return &prf;
}

/* A test cannot add a member to pm_scheme_settings, so it borrows `alpha` and its default. */
static const pm_setting settings[] = {
    {"green_share", PM_TYPE_REAL, PM_DETECTS | PM_OPEN_RANGE, PM_MEMBER(pm_scheme_settings, alpha),
     PM_RANGE(0, 1)},
    {.name = NULL},
};

static pm_status prepare(pm_mark *mark, pm_error *error)
{
    (void)mark, (void)error;
    return PM_OK;
}

static void apply_key(const pm_mark *mark, const pm_keyed_tokens *text)
{
    mark->prf->words(mark->keys, text->padded, mark->context_width, text->n_tokens, text->hashes,
                     text->words);
    memcpy(text->hashes, text->words, text->n_tokens * sizeof *text->words);
}

static bool is_green_word(const pm_mark *mark, uint32_t word)
{
    return word < mark->settings.alpha * 0x1p32;
}

bool is_green(const pm_mark *mark, const int32_t *window)
{
    uint32_t hash, word;
    wide_words(mark->keys, window, mark->context_width, 1, &hash, &word);
    return is_green_word(mark, word);
}

static void score_each(const pm_mark *mark, const pm_keyed_tokens *text, double *scores)
{
    for (size_t i = 0; i < text->n_scored; i++)
        scores[i] = is_green_word(mark, text->words[text->positions[i]]);
}

static double score_sum(const pm_mark *mark, const pm_keyed_tokens *text)
{
    double sum = 0;
    for (size_t i = 0; i < text->n_scored; i++)
        sum += is_green_word(mark, text->words[text->positions[i]]);
    return sum;
}

double log_binomial_tail(size_t n, double share, double count)
{
    long double term = powl(share, n), sum = 0;
    for (size_t k = n + 1; k-- > (size_t)count;) {
        sum += term;
        term *= (1 - share) / share * (double)k / (double)(n - k + 1);
    }
    return fmin((double)logl(sum), 0);
}

static double log_tail(const pm_mark *mark, size_t n, const double *weights, double score)
{
    return weights ? NAN : log_binomial_tail(n, mark->settings.alpha, score);
}

static pm_score_model score_model(const pm_mark *mark)
{
    const double share = mark->settings.alpha;
    return (pm_score_model){share, share * (1 - share), 1.5 * share, (1 + share) / 2};
}

static double log_tail_floor(double mean, double variance, double score)
{
    return -(score - mean) * (score - mean) / variance - 10;
}

static pm_likelihood likelihood(const pm_mark *mark, double strength)
{
    const double share = mark->settings.alpha, green = fmin(strength, 0.99);
    const double offset = log((1 - share) / (1 - green));
    return (pm_likelihood){log(green / share) + offset, offset};
}

static const pm_scheme *green_list_scheme(void)
{
    static const pm_scheme scheme = {
        .name = "green_list",
        .settings = settings,
        .prepare = prepare,
        .repeat_unit = PM_SAME_CONTEXT_AND_TOKEN,
        .needs_whole_context = true,
        .words_per_token = 1,
        .apply_key = apply_key,
        .score_each = score_each,
        .score_sum = score_sum,
        .log_tail = log_tail,
        .score_model = score_model,
        .log_tail_floor = log_tail_floor,
        .likelihood = likelihood,
    };
    return &scheme;
}

/* The linker takes these two in place of the static library's lists. */
const pm_scheme *pm_scheme_at(size_t index)
{
    static const pm_scheme *(*const all[])(void) = {pm_gumbel_scheme, pm_dual_key_scheme,
                                                    green_list_scheme};
    return index < PM_COUNT(all) ? all[index]() : NULL;
}

const pm_prf *pm_prf_at(size_t index)
{
    static const pm_prf *(*const all[])(void) = {pm_philox_prf, wide_prf};
    return index < PM_COUNT(all) ? all[index]() : NULL;
}
