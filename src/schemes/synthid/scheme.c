/* SynthID-Text, in its two flavours. A token scores the weights of its layers whose g is 1. */
#include "schemes/scheme.h"

#include "base/bytes.h"
#include "base/error.h"
#include "prf/philox_words.h"
#include "schemes/synthid/layers.h"
#include "schemes/synthid/table.h"
#include "schemes/synthid/tail.h"

#include <math.h>

/* Past this many cells, their tallies would take more memory than they are worth. */
#define MAX_TALLIED_CELLS (1 << 20)

static const pm_setting no_settings[] = {{.name = NULL}};

static const pm_setting table_settings[] = {
    {"sampling_table", PM_TYPE_PATH, PM_DETECTS | PM_NULLABLE, PM_MEMBER(pm_scheme_settings, table),
     .choice = pm_table_device},
    {"sampling_table_seed", PM_TYPE_SEED, PM_DETECTS, PM_MEMBER(pm_scheme_settings, table_seed)},
    {"sampling_table_size", PM_TYPE_INTEGER, PM_DETECTS, PM_MEMBER(pm_scheme_settings, table_size),
     PM_RANGE(2, PM_MAX_TABLE_SIZE)},
    {.name = NULL},
};

/* A mark's `derived`. The table flavour's table follows the tallies. */
typedef struct derived_layers {
    pm_layers layers;
    uint32_t tallies[];
} derived_layers;

static const pm_layers *layers_of(const pm_mark *mark)
{
    return &((const derived_layers *)mark->derived)->layers;
}

static size_t count_tallies(const pm_mark *mark)
{
    const size_t size = (size_t)mark->settings.table_size;
    return (size & (size - 1)) == 0 && size <= MAX_TALLIED_CELLS ? size : 0;
}

static size_t size_with_table(const pm_mark *mark)
{
    return sizeof(derived_layers) + count_tallies(mark) * sizeof(uint32_t) +
           (size_t)mark->settings.table_size;
}

static size_t size_without_table(const pm_mark *mark)
{
    (void)mark;
    return sizeof(derived_layers);
}

/* Layers that gave the same bits would count the same evidence twice. */
static pm_status check_distinct(const pm_layers *layers, pm_error *error)
{
    const int64_t *keys = layers->keys.items;
    const size_t size = layers->table_size;
    for (size_t second = 1; second < layers->keys.count; second++) {
        for (size_t first = 0; first < second; first++) {
            const bool are_equal = keys[first] == keys[second];
            if (are_equal ||
                (size && pm_table_cell(keys[first], size) == pm_table_cell(keys[second], size)))
                return PM_FAIL(error, PM_ERR_KEY,
                               "the keys must be distinct, but keys %zu and %zu of the list are "
                               "duplicates%s",
                               first + 1, second + 1,
                               are_equal ? "" : " modulo sampling_table_size");
        }
    }
    return PM_OK;
}

static pm_status prepare_table(pm_mark *mark, pm_error *error)
{
    derived_layers *derived = mark->derived;
    pm_layers *layers = &derived->layers;
    const size_t size = (size_t)mark->settings.table_size;
    uint8_t *table = (uint8_t *)(derived->tallies + count_tallies(mark));
    *layers = (pm_layers){mark->key_list, .start = 1, .table_size = size, .table = table};
    PM_TRY(check_distinct(layers, error));
    PM_TRY(pm_table_fill(&mark->settings, table, error));

    const size_t n_ones = pm_slice_count((pm_slice){(const char *)table, size}, 1);
    if (n_ones == 0 || n_ones == size)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "every entry of sampling_table is the same, so it can carry no mark");
    layers->mean_g = (double)n_ones / (double)size;
    if (count_tallies(mark)) {
        pm_tally_cells(layers, derived->tallies);
        layers->tallies = derived->tallies;
    }
    return PM_OK;
}

/* The hash starts from the SHA-256 of the keys, which is the mark's key, modulo 2^63 - 1. */
static pm_status prepare_hashed(pm_mark *mark, pm_error *error)
{
    __extension__ unsigned __int128 start = 0;
    for (size_t i = 0; i < PM_COUNT(mark->keys->limbs); i++)
        start = (start << 64 | mark->keys->limbs[i]) % INT64_MAX;
    pm_layers *layers = &((derived_layers *)mark->derived)->layers;
    *layers = (pm_layers){mark->key_list, (uint64_t)start, .mean_g = 0.5};
    return check_distinct(layers, error);
}

/* Anyone can make SynthID's own hash collide, so repeats are found with Philox's. */
static void apply_key(const pm_mark *mark, const pm_keyed_tokens *text)
{
    pm_philox_words(mark->keys->limbs[0], text->padded, mark->context_width, text->n_tokens,
                    text->hashes, text->words);
    pm_tallies(layers_of(mark), text->padded, mark->context_width, text->n_tokens, text->words);
}

static uint32_t tally_at(const pm_keyed_tokens *text, size_t scored)
{
    return text->words[text->positions[scored]];
}

static void score_each(const pm_mark *mark, const pm_keyed_tokens *text, double *scores)
{
    (void)mark;
    for (size_t i = 0; i < text->n_scored; i++)
        scores[i] = tally_at(text, i) % PM_TALLY_ONE;
}

static double score_sum(const pm_mark *mark, const pm_keyed_tokens *text)
{
    (void)mark;
    uint64_t sum = 0;
    for (size_t i = 0; i < text->n_scored; i++)
        sum += tally_at(text, i) % PM_TALLY_ONE;
    return (double)sum;
}

static double mean_g_sum(const pm_mark *mark, const pm_keyed_tokens *text)
{
    uint64_t n_ones = 0;
    for (size_t i = 0; i < text->n_scored; i++)
        n_ones += tally_at(text, i) / PM_TALLY_ONE;
    return (double)n_ones / (double)mark->key_list.count;
}

static pm_weighted_bits bits_of(const pm_mark *mark)
{
    return (pm_weighted_bits){mark->key_list.count, layers_of(mark)->mean_g};
}

static double log_tail(const pm_mark *mark, size_t n, const double *weights, double score)
{
    return weights ? NAN : pm_bits_log_tail(bits_of(mark), n, score);
}

/*
 * A layer raises its chance of a 1 by m (1 - m) at most. Many layers run out of choices first, and
 * then a well-marked token lies about one standard deviation above the mean.
 */
static pm_score_model score_model(const pm_mark *mark)
{
    const pm_weighted_bits bits = bits_of(mark);
    const double mean = bits.chance * pm_bits_largest(bits), variance = pm_bits_variance(bits);
    const double rise = fmin(mean * (1 - bits.chance), sqrt(variance));
    return (pm_score_model){mean, variance, .weak = mean + rise / 2, .strong = mean + rise};
}

/* Takes a score for a normal variable whose mean the mark moves. */
static pm_likelihood likelihood(const pm_mark *mark, double strength)
{
    const pm_score_model model = score_model(mark);
    const double slope = (strength - model.mean) / model.variance;
    return (pm_likelihood){slope, .offset = slope * (strength + model.mean) / 2};
}

#define SYNTHID_SCHEME                                                                             \
    .key_form = PM_LISTED_KEYS, .repeat_unit = PM_SAME_CONTEXT, .needs_whole_context = true,       \
    .words_per_token = 1, .apply_key = apply_key, .score_each = score_each,                        \
    .score_sum = score_sum, .mean_g_sum = mean_g_sum, .log_tail = log_tail,                        \
    .score_model = score_model, .likelihood = likelihood

const pm_scheme *pm_synthid_table_scheme(void)
{
    static const pm_scheme scheme = {.name = "synthid_table",
                                     .settings = table_settings,
                                     .derived_size = size_with_table,
                                     .prepare = prepare_table,
                                     SYNTHID_SCHEME};
    return &scheme;
}

const pm_scheme *pm_synthid_hashed_scheme(void)
{
    static const pm_scheme scheme = {.name = "synthid_hashed",
                                     .settings = no_settings,
                                     .derived_size = size_without_table,
                                     .prepare = prepare_hashed,
                                     SYNTHID_SCHEME};
    return &scheme;
}
