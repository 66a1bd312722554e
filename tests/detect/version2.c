/* Detection under `blake2s-philox-v2`. */
#include "prf/context.h"
#include "support/vectors.h"
#include "texts.h"

#define RING                                                                                       \
    "secret_env: SECRET\nprofiles: [{name: old}, {name: new, prf: blake2s-philox-v2}, "            \
    "{name: dual, algorithm: dual_key_gumbel}, "                                                   \
    "{name: wide, prf: blake2s-philox-v2, context_width: 20}]"

static void enter(void)
{
    scratch_enter();
    set_secret();
}

TestSuite(version2, .init = enter, .fini = scratch_leave);

/* As `mark`, for any profile. */
static void mark_with(dice *seed, const pm_mark *scheme, int32_t *tokens, size_t start, size_t end,
                      int choices)
{
    for (size_t i = start; i < end; i++) {
        const int32_t first = roll(seed, 50000);
        double highest = 0;
        for (int32_t token = first; token < first + choices; token++) {
            const double score = reference_score(scheme, tokens, i, token);
            tokens[i] = score >= highest ? token : tokens[i];
            highest = fmax(highest, score);
        }
    }
}

Test(version2, scores_are_the_known_answers)
{
    json_object *root = vectors_load("v2.json");
    setenv("SECRET", field_string(root, "secret"), 1);
    FOR_EACH (known, field(root, "detect")) {
        size_t count;
        int32_t *tokens = as_tokens(field(field(root, "docs"), field_string(known, "doc")), &count);
        pm_detector *detector =
            detector_from(config_from(VERSION2 "context_width: %s", field_string(known, "width")));
        const pm_score score = examine(detector, tokens, count, NULL, 0);
        cr_assert_eq(score.num_scored_tokens, (size_t)field_int(known, "n"));
        cr_assert_float_eq(score.score, field_double(known, "score"), 1e-13 * score.score);
        cr_assert_float_eq(score.log10_p, field_double(known, "log10_p"), 1e-9);
        pm_detector_destroy(detector);
        free(tokens);
    }
    json_object_put(root);
}

Test(version2, scores_equal_the_plain_reference_at_every_width_and_with_weights)
{
    enum { LONGEST = 700 };
    dice seed = {1};
    for (int trial = 0; trial < 3 * PM_MAX_CONTEXT_WIDTH; trial++) {
        int32_t tokens[LONGEST];
        double weights[LONGEST], expected[LONGEST], itemized[LONGEST];
        const size_t count = (size_t)roll(&seed, one_in(&seed, 8) ? LONGEST : 100);
        const int32_t vocabulary = (int32_t[]){2, 130, INT32_MAX}[trial % 3];
        for (size_t i = 0; i < count; i++) {
            tokens[i] = roll(&seed, vocabulary);
            weights[i] = one_in(&seed, 5) ? 0 : roll_unit(&seed);
        }
        pm_config *config = config_from(VERSION2 "key_label: trial-%d\ncontext_width: %d", trial,
                                        1 + trial % PM_MAX_CONTEXT_WIDTH);
        reference_scores(pm_config_mark(config), tokens, count, expected);
        pm_detector *detector = detector_from(config);
        MUST(pm_detector_token_scores(detector, 0, tokens, count, itemized, &error));
        size_t n = 0, wrong = 0;
        double total = 0, weighted = 0;
        for (size_t i = 0; i < count; i++) {
            if (isnan(expected[i])) {
                wrong += !isnan(itemized[i]);
                continue;
            }
            wrong += !(fabs(itemized[i] - expected[i]) < 1e-14);
            n++;
            total += expected[i];
            weighted += weights[i] * expected[i];
        }
        const pm_score score = examine(detector, tokens, count, NULL, 0);
        cr_assert(wrong == 0 && score.num_scored_tokens == n, "trial %d", trial);
        cr_assert_float_eq(score.score, total, 1e-10);
        cr_assert_float_eq(examine(detector, tokens, count, weights, 0).score, weighted, 1e-10);
        pm_detector_destroy(detector);
    }
}

/* The sum comes from products of complements, which the strongest mark must not underflow. */
Test(version2, a_text_of_the_highest_scores_has_a_finite_sum)
{
    enum { COUNT = 100 };
    pm_config *config = config_from(VERSION2);
    const pm_mark *scheme = pm_config_mark(config);
    uint32_t words[2 * (COUNT + PM_WORDS_SLACK)] = {0}, positions[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        positions[i] = i;
    const pm_keyed_tokens text = {
        .n_tokens = COUNT, .words = words, .n_scored = COUNT, .positions = positions};
    cr_assert_float_eq(scheme->scheme->score_sum(scheme, &text), COUNT * 33 * M_LN2, 1e-6);
    pm_config_destroy(config);
}

Test(version2, a_ring_of_both_versions_names_the_profile_and_finds_its_passage)
{
    enum { COUNT = 1500, START = 600, END = 700 };
    dice seed = {2};
    pm_config *config = config_from(RING);
    pm_detector *detector = detector_from(pm_config_retain(config));
    for (size_t profile = 0; profile < config->n_profiles; profile++) {
        int32_t tokens[COUNT];
        fill_unmarked(&seed, tokens, COUNT);
        cr_assert_not(examine(detector, tokens, COUNT, NULL, PM_DETECT_SPANS).is_watermarked);
        mark_with(&seed, &config->profiles[profile].mark, tokens, START, END, 100);
        const pm_score score = examine(detector, tokens, COUNT, NULL, PM_DETECT_SPANS);
        cr_assert(score.profile == profile && score.log10_p < -50 && score.n_spans == 1);
        cr_assert_float_eq((double)score.spans[0].token_start, START, 8);
        cr_assert_float_eq((double)score.spans[0].token_end, END, 8);
    }
    pm_detector_destroy(detector);
    pm_config_destroy(config);
}

enum { TEXTS = 20, SHARED = 60, LENGTH = 100 };

static void fill_from_template(dice *seed, int32_t tokens[LENGTH])
{
    fill_unmarked(&(dice){0}, tokens, SHARED);
    fill_unmarked(seed, tokens + SHARED, LENGTH - SHARED);
}

static void learn_template(dice *seed, const char *yaml, const char *path)
{
    pm_config *config = config_from("%s", yaml);
    pm_calibrator *calibrator;
    MUST(pm_calibrator_create(config, NULL, &calibrator, &error));
    for (size_t i = 0; i < TEXTS; i++) {
        int32_t tokens[LENGTH];
        fill_from_template(seed, tokens);
        MUST(pm_calibrator_add(calibrator, tokens, LENGTH, &error));
    }
    pm_calibration report = PM_CALIBRATION_INIT;
    MUST(pm_calibrator_finish(calibrator, path, &report, &error));
    cr_assert(report.n_exclusions == SHARED && report.n_suspects == 0);
    pm_calibrator_destroy(calibrator);
    pm_config_destroy(config);
}

Test(version2, exclusions_that_either_version_learned_leave_out_the_template)
{
    dice seed = {3};
    const char *const learners[] = {"key: 1", VERSION2};
    for (size_t learner = 0; learner < PM_COUNT(learners); learner++) {
        learn_template(&seed, learners[learner], "learned");
        pm_config *config = config_from(VERSION2 "exclusions: learned");
        int32_t tokens[LENGTH];
        double scores[LENGTH], own_part = 0;
        fill_from_template(&seed, tokens);
        reference_scores(pm_config_mark(config), tokens, LENGTH, scores);
        for (size_t i = SHARED; i < LENGTH; i++)
            own_part += scores[i];

        pm_detector *detector = detector_from(config);
        const pm_score score = examine(detector, tokens, LENGTH, NULL, 0);
        cr_assert_eq(score.num_scored_tokens, LENGTH - SHARED);
        cr_assert_float_eq(score.score, own_part, 1e-11);
        pm_detector_destroy(detector);
    }
}
