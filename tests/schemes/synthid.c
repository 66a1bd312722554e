/* SynthID's layers and results, in both flavours. */
#include "detect/texts.h"
#include "schemes/synthid/layers.h"
#include "support/vectors.h"

/* Without its flags, the compiler turns these vectors into what every machine runs. */
#define pm_hashed_tallies_avx512 emulated_hashed_tallies
pm_tallies_fn emulated_hashed_tallies;
#include "schemes/synthid/hashed_avx512.c" /* NOLINT(bugprone-suspicious-include) */

static const char *const flavours[] = {"algorithm: synthid_table\nsampling_table: cpu",
                                       "algorithm: synthid_hashed"};

static const pm_layers *layers_in(const pm_config *config)
{
    return pm_config_mark(config)->derived;
}

static void check_example(const pm_config *config, json_object *docs, json_object *example)
{
    const pm_layers *layers = layers_in(config);
    const int32_t width = pm_config_mark(config)->context_width;
    size_t count;
    int32_t *tokens = as_tokens(field(docs, field_string(example, "doc")), &count);
    pm_detector *detector = detector_from(pm_config_retain(config));
    double scores[200];
    MUST(pm_detector_token_scores(detector, 0, tokens, count, scores, &error));
    FOR_EACH (bits, field(example, "bits")) {
        const uint64_t hash = pm_ngram_hash(layers->start, tokens + bits_index, width);
        for (size_t layer = 0; layer < layers->keys.count; layer++)
            cr_assert_eq(pm_layer_g(layers, hash, layer), json_object_get_int64(bits) >> layer & 1);
        cr_assert_eq(!isnan(scores[bits_index + (size_t)width]),
                     field_string(example, "scored")[bits_index] == '1');
    }
    const pm_score found = examine(detector, tokens, count, NULL, 0);
    cr_assert_eq(found.num_scored_tokens, (size_t)field_int(example, "n"));
    cr_assert_eq(found.score, field_double(example, "score"));
    cr_assert_float_eq(found.mean_g * (double)(found.num_scored_tokens * layers->keys.count),
                       field_double(example, "ones"), 1e-9);
    cr_assert_float_eq(found.log10_p, field_double(example, "log10_p"), 0.005);
    pm_detector_destroy(detector);
    free(tokens);
}

static const char *keys_of(json_object *setup)
{
    return json_object_to_json_string(field(setup, "keys"));
}

Test(synthid, the_table_flavour_gives_the_known_answers)
{
    json_object *vectors = vectors_load("synthid_table.json");
    FOR_EACH (setup, field(vectors, "cases")) {
        const int64_t size = field_int(setup, "table_size");
        pm_config *config =
            config_from("%s\nkeys: %s\ncontext_width: %" PRId64 "\nsampling_table_seed: %" PRId64
                        "\nsampling_table_size: %" PRId64,
                        flavours[0], keys_of(setup), field_int(setup, "width"),
                        field_int(setup, "table_seed"), size);
        const char *start = field_string(setup, "table_start");
        for (size_t i = 0; start[i]; i++)
            cr_assert_eq(layers_in(config)->table[i], start[i] - '0');
        cr_assert_eq(layers_in(config)->mean_g, field_double(setup, "table_ones") / (double)size);
        FOR_EACH (example, field(setup, "detect"))
            check_example(config, field(vectors, "docs"), example);
        pm_config_destroy(config);
    }
    json_object_put(vectors);
}

Test(synthid, the_hashed_flavour_gives_the_known_answers)
{
    json_object *vectors = vectors_load("synthid_hashed.json");
    FOR_EACH (setup, field(vectors, "cases")) {
        pm_config *config = config_from("%s\nkeys: %s\ncontext_width: %" PRId64, flavours[1],
                                        keys_of(setup), field_int(setup, "width"));
        cr_assert_eq(layers_in(config)->start, as_key(field(setup, "start")));
        FOR_EACH (example, field(setup, "detect"))
            check_example(config, field(vectors, "docs"), example);
        pm_config_destroy(config);
    }
    json_object_put(vectors);
}

Test(synthid, the_cuda_table_is_that_of_a_real_card)
{
    pm_config *drawn = config_from(
        "{algorithm: synthid_table, keys: [1], sampling_table: cuda, sampling_table_seed: 3}");
    pm_config *saved = config_from("{algorithm: synthid_table, keys: [1], sampling_table: '%s'}",
                                   PM_SOURCE_DIR "/tests/vectors/synthid_cuda_table_seed_3.txt");
    cr_assert_arr_eq(layers_in(drawn)->table, layers_in(saved)->table, 65536);
    pm_config_destroy(drawn);
    pm_config_destroy(saved);
}

/* The keys differ in their low 7 bits, and so modulo any table of these tests. */
static pm_config *with_random_keys(dice *seed, const char *settings, size_t depth, int32_t width)
{
    char keys[PM_MAX_LISTED_KEYS * 24];
    for (size_t i = 0, length = 0; i < depth; i++)
        length += (size_t)snprintf(keys + length, sizeof keys - length, "%" PRId64 ",",
                                   (int64_t)(roll_bits(seed) << 7 | i));
    return config_from("%s\nkeys: [%s]\ncontext_width: %d", settings, keys, width);
}

static void check_tallies(pm_tallies_fn *fast, const char *settings)
{
    enum { MOST = 100 };
    dice seed = {4};
    for (int32_t width = 1; width <= 64; width++) {
        const size_t depth = width == 1 ? PM_MAX_LISTED_KEYS : 1 + (size_t)roll(&seed, 40);
        const size_t count = (size_t)roll(&seed, MOST + 1);
        pm_config *config = with_random_keys(&seed, settings, depth, width);
        int32_t padded[64 + MOST + PM_WORDS_SLACK];
        for (size_t i = 0; i < PM_COUNT(padded); i++)
            padded[i] = roll(&seed, INT32_MAX) - 1;
        uint32_t plain[MOST], found[MOST + PM_WORDS_SLACK];
        pm_tallies_plain(layers_in(config), padded, width, count, plain);
        fast(layers_in(config), padded, width, count, found);
        cr_assert_arr_eq(found, plain, count * sizeof *plain, "%s at width %d", settings, width);
        pm_config_destroy(config);
    }
}

Test(synthid, the_fast_tallies_are_the_plain_ones)
{
    check_tallies(pm_tallies, flavours[0]);
    check_tallies(pm_tallies,
                  "algorithm: synthid_table\nsampling_table: cuda\nsampling_table_size: 128");
    check_tallies(pm_tallies, flavours[1]);
    check_tallies(emulated_hashed_tallies, flavours[1]);
}

/* The tournament, among eight equally likely tokens. */
static void mark_as_synthid(dice *seed, const pm_layers *layers, int32_t *tokens, size_t start,
                            size_t end)
{
    enum { CHOICES = 8 };
    for (size_t at = start; at < end; at++) {
        const int32_t first = roll(seed, 50000);
        uint64_t hashes[CHOICES];
        double chances[CHOICES], drawn = roll_unit(seed);
        for (int i = 0; i < CHOICES; i++) {
            tokens[at] = first + i;
            hashes[i] = pm_ngram_hash(layers->start, tokens + at - 4, 4);
            chances[i] = 1.0 / CHOICES;
        }
        for (size_t layer = 0; layer < layers->keys.count; layer++) {
            double losers = 0;
            for (int i = 0; i < CHOICES; i++)
                losers += chances[i] * !pm_layer_g(layers, hashes[i], layer);
            for (int i = 0; i < CHOICES; i++)
                chances[i] *= pm_layer_g(layers, hashes[i], layer) + losers;
        }
        for (int i = 0; i < CHOICES && drawn > 0; drawn -= chances[i++])
            tokens[at] = first + i;
    }
}

Test(synthid, passages_are_found_where_they_lie)
{
    static const size_t depths[] = {4, 30}, starts[] = {500, 2000}, length = 300;
    static int32_t tokens[3000];
    dice seed = {5};
    for (size_t i = 0; i < 4; i++) {
        pm_config *config = with_random_keys(&seed, flavours[i % 2], depths[i / 2], 4);
        fill_unmarked(&seed, tokens, PM_COUNT(tokens));
        for (size_t k = 0; k < 2; k++)
            mark_as_synthid(&seed, layers_in(config), tokens, starts[k], starts[k] + length);
        pm_detector *detector = detector_from(config);
        const pm_score found = examine(detector, tokens, PM_COUNT(tokens), NULL, PM_DETECT_SPANS);
        cr_assert_eq(found.n_spans, 2, "case %zu has %zu", i, found.n_spans);
        for (size_t k = 0; k < 2; k++) {
            cr_expect_float_eq((double)found.spans[k].token_start, (double)starts[k], 30);
            cr_expect_float_eq((double)found.spans[k].token_end, (double)(starts[k] + length), 30);
        }
        pm_detector_destroy(detector);
    }
}

Test(synthid, only_equal_weights_are_taken)
{
    const int32_t tokens[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const double mask[] = {1, 1, 1, 1, 1, 0, 1, 1}, unequal[] = {1, 1, 1, 1, 1, 2, 1, 1};
    pm_detector *detector = detector_from(config_from("%s\nkeys: [1, 2]", flavours[1]));
    cr_assert_eq(examine(detector, tokens, 8, mask, 0).num_scored_tokens, 3);
    pm_score score = PM_SCORE_INIT;
    MUST_REFUSE(
        pm_detector_examine(detector, &(pm_sequence){tokens, 8, unequal}, 1, 0, &score, &error),
        PM_ERR_ARGUMENT, "synthid_hashed takes no weights");
    pm_detector_destroy(detector);
}
