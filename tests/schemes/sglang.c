/* SGLang's Gumbel mark. */
#include "detect/texts.h"
#include "prf/murmur.h"
#include "schemes/gumbel/tail.h"
#include "support/vectors.h"

#define SGLANG "algorithm: sglang_gumbel\nkey: 0x2a\n"

static uint64_t hex_key(json_object *example, const char *name)
{
    return strtoull(field_string(example, name), NULL, 16);
}

static pm_config *config_of(json_object *example, size_t width)
{
    char second[100] = "";
    if (field(example, "key_b"))
        snprintf(second, sizeof second, "key_b: 0x%s, mixing_probability: %.17g",
                 field_string(example, "key_b"), field_double(example, "mixing"));
    return config_from("{algorithm: sglang_gumbel, key: 0x%s, context_width: %zu, %s}",
                       field_string(example, "key"), width, second);
}

/* A token's word by the definition. Key B is 0 if there is none. */
static uint32_t reference_word(uint64_t a, uint64_t b, double mixing, const int32_t *context,
                               size_t width, int32_t token)
{
    const uint32_t hash = pm_murmur((const uint32_t *)context, width);
    const uint32_t coin[] = {(uint32_t)a, (uint32_t)(a >> 32), (uint32_t)b, (uint32_t)(b >> 32),
                             hash};
    const uint64_t key = !b || pm_murmur(coin, 5) < floor(mixing * 0x1p32) ? a : b;
    return pm_murmur(
        (const uint32_t[]){(uint32_t)key, (uint32_t)(key >> 32), hash, (uint32_t)token}, 4);
}

static uint32_t word_in(json_object *example, const int32_t *context, size_t width, int32_t token)
{
    return reference_word(hex_key(example, "key"),
                          field(example, "key_b") ? hex_key(example, "key_b") : 0,
                          field_double(example, "mixing"), context, width, token);
}

static double score_of(uint32_t word)
{
    return -log1p(-(word + 0.5) * 0x1p-32);
}

Test(sglang, words_are_the_known_ones)
{
    json_object *vectors = vectors_load("sglang_gumbel.json");
    size_t n_tokens, width;
    int32_t *tokens = as_tokens(field(vectors, "tokens"), &n_tokens);
    FOR_EACH (example, field(vectors, "words")) {
        int32_t *context = as_tokens(field(example, "context"), &width), ngram[65];
        memcpy(ngram, context, width * sizeof *context);
        cr_assert_eq(pm_murmur((uint32_t *)context, width), field_int(example, "context_hash"));
        pm_config *config = config_of(example, width);
        const pm_mark *mark = pm_config_mark(config);
        FOR_EACH (known, field(example, "words")) {
            uint32_t hash, word;
            ngram[width] = tokens[known_index];
            mark->prf->words(mark->keys, ngram, (int32_t)width, 1, &hash, &word);
            cr_assert_eq(word, json_object_get_int64(known));
            cr_assert_eq(word, word_in(example, context, width, ngram[width]));
        }
        pm_config_destroy(config);
        free(context);
    }
    free(tokens);
    json_object_put(vectors);
}

/*
 * A prompt's last tokens go before the answer. A prompt shorter than the width leaves the first
 * contexts short, which the detector never scores, so the reference adds those.
 */
Test(sglang, results_are_the_known_ones)
{
    json_object *vectors = vectors_load("sglang_gumbel.json");
    FOR_EACH (example, field(vectors, "detect")) {
        size_t n_prompt, n_answer, width = (size_t)field_int(example, "width");
        int32_t *prompt = as_tokens(field(example, "prompt"), &n_prompt), text[200];
        int32_t *answer =
            as_tokens(field(field(vectors, "docs"), field_string(example, "doc")), &n_answer);
        const size_t lead = PM_MIN(n_prompt, width), count = lead + n_answer;
        memcpy(text, prompt + n_prompt - lead, lead * sizeof *text);
        memcpy(text + lead, answer, n_answer * sizeof *text);

        pm_detector *detector = detector_from(config_of(example, width));
        pm_score found = examine(detector, text, count, NULL, 0);
        for (size_t at = lead; lead && at < PM_MIN(width, count); at++) {
            found.score += score_of(word_in(example, text, at, text[at]));
            found.log10_p = pm_log_gamma_tail(++found.num_scored_tokens, found.score) / M_LN10;
        }
        cr_assert_eq(found.num_scored_tokens, (size_t)field_int(example, "n"));
        cr_assert_float_eq(found.score, field_double(example, "score"), 1e-9);
        cr_assert_float_eq(found.log10_p, field_double(example, "log10_p"), 1e-9);
        pm_detector_destroy(detector);
        free(prompt);
        free(answer);
    }
    json_object_put(vectors);
}

Test(sglang, scores_follow_the_definition_at_every_width)
{
    enum { COUNT = 150 };
    dice seed = {1};
    for (size_t width = 1; width <= 64; width++) {
        const uint64_t a = roll_bits(&seed), b = roll_bits(&seed);
        int32_t tokens[COUNT];
        double scores[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            tokens[i] = roll(&seed, INT32_MAX);
        pm_detector *detector = detector_from(
            config_from("{algorithm: sglang_gumbel, key: %#" PRIx64 ", key_b: %#" PRIx64
                        ", mixing_probability: 0.7, context_width: %zu}",
                        a, b, width));
        MUST(pm_detector_token_scores(detector, 0, tokens, COUNT, scores, &error));
        for (size_t i = 0; i < width; i++)
            cr_assert(isnan(scores[i]));
        for (size_t i = width; i < COUNT; i++)
            cr_assert_float_eq(
                scores[i],
                score_of(reference_word(a, b, 0.7, tokens + i - width, width, tokens[i])), 1e-9);
        pm_detector_destroy(detector);
    }
}

/* Each marked token is the best of eight. */
static void mark_as_sglang(dice *seed, int32_t *tokens, size_t start, size_t end)
{
    for (size_t at = start; at < end; at++) {
        uint32_t best = 0;
        for (int choice = 0; choice < 8; choice++) {
            const int32_t token = roll(seed, 50000);
            const uint32_t word = reference_word(0x2a, 0, 0, tokens + at - 4, 4, token);
            tokens[at] = word >= best ? token : tokens[at];
            best = PM_MAX(best, word);
        }
    }
}

Test(sglang, only_a_search_goes_past_the_last_marked_context)
{
    static int32_t tokens[6000];
    dice seed = {2};
    fill_unmarked(&seed, tokens, PM_COUNT(tokens));
    mark_as_sglang(&seed, tokens, 5000, 5200);
    pm_detector *detector = detector_from(config_from(SGLANG));
    const pm_score whole = examine(detector, tokens, PM_COUNT(tokens), NULL, 0);
    cr_assert_eq(whole.num_scored_tokens, 4096);
    cr_assert_eq(whole.score, examine(detector, tokens, 4100, NULL, 0).score);
    cr_assert_not(whole.is_watermarked);

    const pm_score searched = examine(detector, tokens, PM_COUNT(tokens), NULL, PM_DETECT_SPANS);
    cr_assert_eq(searched.n_spans, 1);
    cr_assert_float_eq((double)searched.spans->token_start, 5000, 10);
    cr_assert_float_eq((double)searched.spans->token_end, 5200, 10);
    pm_detector_destroy(detector);
}

/* The word that MurmurHash3 scrambles to this one. The factors are the inverses of its own. */
static uint32_t unscramble(uint32_t word)
{
    return pm_rotate_right(word * 0x56ED309B, 15) * 0xDEE13BB1;
}

/* Were they counted apart, these would all score alike, and a third of all keys would flag them. */
Test(sglang, contexts_with_one_hash_count_once)
{
    int32_t tokens[300];
    size_t count = 0;
    for (uint32_t scrambled = 1; count < PM_COUNT(tokens); scrambled++) {
        const uint32_t context[] = {unscramble(scrambled),
                                    unscramble(pm_rotate_right(scrambled, 19) * 5 + 0xE6546B64)};
        if ((context[0] | context[1]) > INT32_MAX)
            continue;
        memcpy(tokens + count, context, sizeof context);
        cr_assert_eq(pm_murmur(context, 2), pm_murmur((uint32_t *)tokens, 2));
        tokens[count + 2] = 7;
        count += 3;
    }
    pm_detector *detector = detector_from(config_from(SGLANG "context_width: 2"));
    cr_assert_eq(examine(detector, tokens, count, NULL, 0).num_scored_tokens, count - 2 - 99);
    pm_detector_destroy(detector);
}

Test(sglang, weights_apply_as_under_our_mark)
{
    int32_t tokens[100];
    double weights[100], scores[100], expected = 0;
    dice seed = {3};
    fill_unmarked(&seed, tokens, 100);
    mark_as_sglang(&seed, tokens, 4, 100);
    pm_detector *detector = detector_from(config_from(SGLANG));
    MUST(pm_detector_token_scores(detector, 0, tokens, 100, scores, &error));
    for (size_t i = 0; i < 100; i++) {
        weights[i] = roll_unit(&seed);
        expected += i < 4 ? 0 : weights[i] * scores[i];
    }
    const pm_score found = examine(detector, tokens, 100, weights, 0);
    cr_assert_float_eq(found.score, expected, 1e-9);
    cr_assert_lt(found.log10_p, -10);
    pm_detector_destroy(detector);
}
