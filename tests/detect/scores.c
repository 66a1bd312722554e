#include "support/vectors.h"
#include "texts.h"

#include <float.h>

/* The first 20 tokens that key 42 draws from 16 equal logits. */
#define G 0, 4, 0, 3, 12, 6, 2, 13, 12, 15, 1, 15, 3, 10, 6, 5, 5, 4, 0, 0
static const int32_t g[] = {G};

static pm_score score_once(const char *yaml, const int32_t *tokens, size_t count)
{
    pm_detector *detector = detector_from(config_from("%s", yaml));
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_score(detector, tokens, count, &score, &error));
    pm_detector_destroy(detector);
    return score;
}

static pm_score score_known(json_object *known, const char *algorithm, const char *key,
                            const char *alpha, const char *dedup, const int32_t *tokens,
                            size_t count)
{
    json_object *share = json_object_object_get(known, alpha);
    char yaml[256];
    snprintf(yaml, sizeof yaml,
             "{algorithm: %s, key: %s, context_width: %s, alpha: %s, deduplicate_scores: %s}",
             field_string(known, algorithm), field_string(known, key), field_string(known, "width"),
             share ? json_object_get_string(share) : "0.1", field_string(known, dedup));
    const pm_score score = score_once(yaml, tokens, count);
    cr_assert_eq(score.num_scored_tokens, (size_t)field_int(known, "n"));
    cr_assert_float_eq(score.score, field_double(known, "score"), 1e-10 * score.score);
    cr_assert_eq(score.is_watermarked, json_object_get_boolean(field(known, "is_watermarked")));
    return score;
}

static int32_t *document(json_object *root, const char *name, size_t *count)
{
    if (strcmp(name, "lcg100k") != 0)
        return as_tokens(field(field(root, "docs"), name), count);
    *count = 100000;
    int32_t *tokens = malloc(*count * sizeof *tokens);
    for (uint32_t i = 0, x = 1; tokens && i < *count; i++) {
        x = x * 1664525 + 1013904223;
        tokens[i] = (int32_t)((x >> 8) % 151936);
    }
    return tokens;
}

Test(scores, are_the_known_answers)
{
    json_object *root = vectors_load("detect.json");
    FOR_EACH (known, field(root, "cases")) {
        size_t count;
        int32_t *tokens = document(root, field_string(known, "doc"), &count);
        const pm_score score =
            score_known(known, "algorithm", "key", "alpha", "dedup", tokens, count);
        const bool dual = strcmp(field_string(known, "algorithm"), "gumbel") != 0;
        const double log10_p = field_double(known, dual ? "log10_p_exact" : "log10_p");
        cr_assert_float_eq(score.log10_p, log10_p, fmax(1e-5, -1e-8 * log10_p), "case %zu: %.9g",
                           known_index, score.log10_p);
        free(tokens);
    }
    json_object_put(root);
}

Test(scores, match_the_literals_of_vllm)
{
    json_object *root = vectors_load_external("vectors/upstream_literals.json");
    size_t count;
    FOR_EACH (known, field(root, "goldens")) {
        int32_t *tokens = as_tokens(field(known, "tokens"), &count);
        const pm_score score =
            score_known(known, "scheme", "detection_key", "det_alpha", "det_dedup", tokens, count);
        if (strcmp(field_string(known, "scheme"), "gumbel") == 0)
            cr_assert_float_eq(score.p_value, field_double(known, "p_value"), 1e-9 * score.p_value);
        free(tokens);
    }
    int32_t *tokens = as_tokens(field(field(root, "known_sequence"), "marked"), &count);
    cr_assert(score_once("key: 42", tokens, count).is_watermarked);
    for (size_t i = 0; i < count; i++)
        tokens[i] = (int32_t)i;
    cr_assert_not(score_once("key: 42", tokens, count).is_watermarked);
    free(tokens);
    json_object_put(root);
}

Test(scores, a_marked_text_is_flagged_under_its_own_key_only)
{
    const pm_score own = score_once("key: 42", g, 20), other = score_once("key: 44", g, 20);
    cr_assert(own.verdict == PM_WATERMARKED && own.num_scored_tokens == 20 && own.n_spans == 0);
    cr_assert_float_eq(own.score, 79.1383695, 1e-7);
    cr_assert_float_eq(own.p_value, 5.39455e-16, 1e-21);
    cr_assert_float_eq(other.p_value, 0.5019, 1e-4);
    cr_assert_eq(other.verdict, PM_TOO_SHORT);
    cr_assert_eq(score_once("{key: 44, min_scored_tokens: 20}", g, 20).verdict, PM_NOT_DETECTED);
    cr_assert_eq(score_once("{key: 42, p_value_threshold: 1e-16}", g, 20).verdict, PM_TOO_SHORT);
}

Test(scores, repetition_is_not_flagged)
{
    int32_t sevens[100];
    for (size_t i = 0; i < 100; i++)
        sevens[i] = 7;
    const pm_score score = score_once("key: 42", sevens, 100);
    cr_assert(score.num_scored_tokens == 5 && score.num_tokens == 100);
    cr_assert_float_eq(score.score, 7.971911, 1e-6);
    cr_assert_float_eq(score.p_value, 0.101252, 1e-6);
}

Test(scores, short_texts_are_too_short)
{
    const pm_score empty = score_once("key: 42", NULL, 0);
    cr_assert(empty.p_value == 1 && empty.score == 0 && empty.verdict == PM_TOO_SHORT);
    cr_assert(empty.log10_p == 0 && !signbit(empty.log10_p));
    const pm_score one = score_once("key: 42", (int32_t[]){7}, 1);
    cr_assert_float_eq(one.p_value, 0.265969, 1e-6);
    cr_assert_eq(one.verdict, PM_TOO_SHORT);
}

Test(scores, special_tokens_are_stripped_from_the_ends_only)
{
    const char *yaml = "{key: 42, strip_token_ids: [99, 15, 50000]}"; /* G holds 15 */
    const pm_score score = score_once(yaml, (int32_t[]){99, G, 99, 99}, 23);
    cr_assert(score.score == score_once("key: 42", g, 20).score && score.num_tokens == 20);
    cr_assert_eq(score_once(yaml, (int32_t[]){99, 50000}, 2).num_tokens, 0);
}

Test(scores, both_sides_take_the_same_default_alpha)
{
    pm_config *config = config_from("{key: 42, algorithm: dual_key_gumbel}");
    cr_assert_eq(pm_config_mark(config)->settings.alpha, 0.1);
    pm_config_destroy(config);
    cr_assert_eq(score_once("{key: 42, algorithm: dual_key_gumbel}", g, 20).score,
                 score_once("{key: 42, algorithm: dual_key_gumbel, alpha: 0.1}", g, 20).score);
}

Test(scores, equal_the_plain_reference_at_every_width)
{
    dice seed = {2};
    for (int trial = 0; trial < 256; trial++) {
        int32_t tokens[200];
        double expected[200], itemized[200], total = 0;
        const size_t count = roll(&seed, 200);
        const int32_t vocabulary = (int32_t[]){2, 5, INT32_MAX}[trial % 3];
        for (size_t i = 0; i < count; i++)
            tokens[i] = roll(&seed, vocabulary);
        pm_config *config = config_from(
            "{key: %" PRIu64 ", context_width: %d, algorithm: %s, alpha: 0.3}", roll_bits(&seed),
            trial % 64 + 1, trial & 64 ? "gumbel" : "dual_key_gumbel");
        reference_scores(pm_config_mark(config), tokens, count, expected);
        pm_detector *detector = detector_from(config);
        MUST(pm_detector_token_scores(detector, 0, tokens, count, itemized, &error));
        size_t n = 0, wrong = 0;
        for (size_t i = 0; i < count; i++) {
            wrong += isnan(expected[i]) ? !isnan(itemized[i])
                                        : !(fabs(itemized[i] - expected[i]) < 1e-13);
            n += !isnan(expected[i]);
            total += isnan(expected[i]) ? 0 : expected[i];
        }
        const pm_score score = examine(detector, tokens, count, NULL, 0);
        cr_assert(wrong == 0 && score.num_scored_tokens == n, "trial %d", trial);
        cr_assert_float_eq(score.score, total, 1e-10);
        pm_detector_destroy(detector);
    }
}

/* Among 400,000 contexts, about 18 pairs share their 32-bit hash. */
Test(scores, contexts_are_compared_exactly)
{
    enum { COUNT = 400000 };
    static int32_t tokens[COUNT];
    for (int32_t i = 0; i < COUNT; i++)
        tokens[i] = i;
    cr_assert_eq(score_once("key: 42", tokens, COUNT).num_scored_tokens, COUNT);
}

Test(scores, bad_arguments_are_named_and_write_nothing)
{
    pm_detector *detector = detector_from(config_from("key: 42"));
    pm_score score = PM_SCORE_INIT, unsized = {0};
    const pm_sequence two[] = {{g, 20, NULL}, {g, 20, NULL}};
    MUST_REFUSE(pm_detector_score(detector, (int32_t[]){1, -1}, 2, &score, &error), PM_ERR_TOKEN,
                "index 1 is negative");
    MUST_REFUSE(pm_detector_score(detector, NULL, 1, &score, &error), PM_ERR_ARGUMENT, "NULL");
    MUST_REFUSE(pm_detector_score(detector, g, SIZE_MAX, &score, &error), PM_ERR_LIMIT, "2^30");
    MUST_REFUSE(pm_detector_score(detector, g, 20, &unsized, &error), PM_ERR_ARGUMENT, "_INIT");
    MUST_REFUSE(pm_detector_examine(detector, two, 2, 0, &score, &error), PM_ERR_ARGUMENT, "ring");
    MUST_REFUSE(pm_detector_examine(detector, two, 1, 2, &score, &error), PM_ERR_ARGUMENT, "flags");
    cr_assert(score.p_value == 0 && score.num_tokens == 0);
    pm_detector_destroy(detector);
}

Test(rings, name_the_right_profile_and_pay_for_the_others)
{
    pm_detector *first =
        detector_from(config_from("profiles: [{name: a, key: 44}, {name: b, key: 42}]"));
    pm_detector *detector;
    MUST(pm_detector_clone(first, &detector, &error));
    pm_detector_destroy(first);
    const pm_score score = examine(detector, g, 20, NULL, 0);
    cr_assert_str_eq(score.profile_name, "b");
    cr_assert_eq(score.profile, 1);
    cr_assert_float_eq(score.p_value, 1.0789e-15, 1e-19);
    const pm_score empty = examine(detector, NULL, 0, NULL, 0);
    cr_assert(empty.profile == 0 && empty.p_value == 1);
    pm_detector_destroy(detector);
}

Test(rings, give_each_profile_its_own_ids_and_ties_to_the_first)
{
    pm_detector *detector =
        detector_from(config_from("{key: 42, profiles: [{name: a}, {name: b}, {name: c}]}"));
    const pm_sequence sequences[] = {{g, 5, NULL}, {g, 20, NULL}, {g, 20, NULL}};
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_examine(detector, sequences, 3, 0, &score, &error));
    cr_assert(score.profile == 1 && score.num_tokens == 20);
    cr_assert_float_eq(score.p_value, 3 * 5.39455e-16, 1e-20);
    pm_detector_destroy(detector);
}

Test(weights, equal_ones_give_the_plain_p_and_zeros_are_not_counted)
{
    const char *const algorithms[] = {"gumbel", "dual_key_gumbel"};
    for (size_t a = 0; a < PM_COUNT(algorithms); a++) {
        pm_detector *detector = detector_from(
            config_from("{key: 42, strip_token_ids: [99], algorithm: %s}", algorithms[a]));
        double weights[21] = {7};
        cr_assert_eq(examine(detector, (int32_t[]){99, G}, 21, weights, 0).p_value, 1);
        for (size_t i = 1; i <= 12; i++)
            weights[i] = 0.25;
        const pm_score weighted = examine(detector, (int32_t[]){99, G}, 21, weights, 0);
        const pm_score plain = examine(detector, g, 12, NULL, 0);
        cr_assert(weighted.num_scored_tokens == 12 && weighted.p_value == plain.p_value);
        cr_assert_eq(weighted.score, plain.score / 4);
        pm_detector_destroy(detector);
    }
}

Test(weights, their_scale_does_not_matter_and_their_range_may_be_wild)
{
    dice seed = {4};
    pm_detector *detector = detector_from(config_from("key: 42"));
    double weights[20], scaled[20], scores[20], total = 0;
    MUST(pm_detector_token_scores(detector, 0, g, 20, scores, &error));
    for (size_t i = 0; i < 20; i++) {
        weights[i] = roll_unit(&seed);
        scaled[i] = weights[i] * 1e-300;
        total += weights[i] * scores[i];
    }
    const pm_score score = examine(detector, g, 20, weights, 0);
    cr_assert_float_eq(score.score, total, 1e-12);
    cr_assert_float_eq(score.log10_p, examine(detector, g, 20, scaled, 0).log10_p, 1e-9);

    scaled[0] = 1e100; /* leaves one token that counts */
    scaled[1] = DBL_TRUE_MIN;
    cr_assert_float_eq(examine(detector, g, 20, scaled, 0).log10_p, -scores[0] / M_LN10, 0.01);
    cr_assert(isfinite(examine(detector, g, 20, scaled, PM_DETECT_SPANS).log10_p));
    pm_detector_destroy(detector);
}

Test(weights, bad_ones_are_refused_even_on_tokens_that_are_not_scored)
{
    pm_detector *detector = detector_from(config_from("{key: 42, strip_token_ids: [9]}"));
    const double bad[] = {-1, NAN, INFINITY};
    for (size_t i = 0; i < PM_COUNT(bad); i++) {
        const pm_sequence sequence = {(int32_t[]){1, 9}, 2, (double[]){1, bad[i]}};
        pm_score score = PM_SCORE_INIT;
        MUST_REFUSE(pm_detector_examine(detector, &sequence, 1, 0, &score, &error), PM_ERR_ARGUMENT,
                    "weight at index 1");
    }
    pm_detector_destroy(detector);
}

Test(weights, find_more_texts_in_which_few_tokens_were_free_to_vary)
{
    dice seed = {5};
    pm_detector *detector = detector_from(config_from("key: 42"));
    int plain = 0, weighted = 0;
    for (int trial = 0; trial < 200; trial++) {
        int32_t tokens[100];
        double weights[100];
        for (size_t i = 0; i < 100; i++) {
            const bool free_choice = one_in(&seed, 8);
            mark(&seed, 42, tokens, i, i + 1, free_choice ? 6 : 1);
            weights[i] = (free_choice ? 1 : 0.05) * (0.5 + roll_unit(&seed));
        }
        plain += examine(detector, tokens, 100, NULL, 0).is_watermarked;
        weighted += examine(detector, tokens, 100, weights, 0).is_watermarked;
    }
    cr_assert(weighted > 160 && weighted > 2 * plain, "%d and %d of 200", weighted, plain);
    pm_detector_destroy(detector);
}
