#include "schemes/gumbel/tail.h"
#include "texts.h"

static bool near(size_t found, size_t truth, size_t slack)
{
    return found + slack >= truth && found <= truth + slack;
}

static bool locates(const pm_span *span, size_t start, size_t end, size_t slack)
{
    return near(span->token_start, start, slack) && near(span->token_end, end, slack);
}

/* What holds of every result with spans. */
static bool is_well_formed(const pm_score *score, size_t n_tokens)
{
    size_t previous_end = 0;
    for (const pm_span *span = score->spans; span && span < score->spans + score->n_spans; span++) {
        if (span->token_start < previous_end || span->token_end <= span->token_start ||
            span->log10_p > -2 || span->log10_p < score->log10_p - 1e-9)
            return false;
        previous_end = span->token_end;
    }
    return previous_end <= n_tokens && (score->n_spans > 0) == score->is_watermarked;
}

/* The rule as written: a true tail for the whole text and for every window of the grid. */
static double reference_log10_p(const double *scores, size_t count, double alpha)
{
    double best = 0, windows = 0, total = 0;
    for (size_t base = 16; base <= count; base *= 2) {
        for (size_t length = base; length < 2 * base; length += base / 2) {
            for (size_t start = 0; start + length <= count; start += length / 8) {
                double sum = 0;
                for (size_t i = start; i < start + length; i++)
                    sum += scores[i];
                best = fmin(best, pm_log_tail(length, NULL, alpha, sum));
                windows++;
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        total += scores[i];
    const double whole = pm_log_tail(count, NULL, alpha, total);
    return fmin(0, M_LN2 + fmin(whole, best + log(fmax(windows, 1)))) / M_LN10;
}

Test(spans, the_p_value_is_that_of_testing_every_window)
{
    dice seed = {6};
    for (int trial = 0; trial < 200; trial++) {
        int32_t tokens[300];
        double scores[300];
        const size_t count = 1 + roll(&seed, 300), start = (size_t)roll(&seed, (int32_t)count);
        pm_config *config =
            config_from("{key: 42, algorithm: %s}", trial % 4 ? "gumbel" : "dual_key_gumbel");
        const pm_mark scheme = *pm_config_mark(config);
        fill_unmarked(&seed, tokens, count);
        mark(&seed, scheme.keys[0].limbs[0], tokens, start, PM_MIN(start + 60, count),
             1 + trial % 5);
        reference_scores(&scheme, tokens, count, scores);

        pm_detector *detector = detector_from(config);
        const pm_score score = examine(detector, tokens, count, NULL, PM_DETECT_SPANS);
        cr_assert_float_eq(score.log10_p, reference_log10_p(scores, count, scheme.settings.alpha),
                           1e-6, "trial %d", trial);
        cr_assert(is_well_formed(&score, count), "trial %d", trial);
        pm_detector_destroy(detector);
    }
}

Test(spans, a_short_passage_in_a_long_text_is_found_and_located)
{
    dice seed = {7};
    pm_detector *detector =
        detector_from(config_from("profiles: [{name: a, key: 42}, {name: b, key: 43}]"));
    int located[2] = {0}, flagged_whole = 0;
    for (int trial = 0; trial < 100; trial++) {
        static int32_t tokens[4100];
        static double weights[4100];
        const size_t start = roll(&seed, 4001);
        fill_prose(&seed, tokens, 4100);
        mark(&seed, 42 + trial % 2, tokens, start, start + 100, 6);
        for (size_t i = 0; i < 4100; i++)
            weights[i] = 0.5 + roll_unit(&seed);
        for (int weighted = 0; weighted < 2; weighted++) {
            const pm_score score =
                examine(detector, tokens, 4100, weighted ? weights : NULL, PM_DETECT_SPANS);
            cr_assert(is_well_formed(&score, 4100) && score.profile == (size_t)trial % 2);
            located[weighted] += score.n_spans == 1 && locates(score.spans, start, start + 100, 25);
        }
        flagged_whole += examine(detector, tokens, 4100, NULL, 0).is_watermarked;
    }
    cr_assert(located[0] >= 90 && located[1] >= 90, "%d, %d", located[0], located[1]);
    cr_assert_lt(flagged_whole, 70, "the passage should be hard to find without spans");
    pm_detector_destroy(detector);
}

Test(spans, several_passages_are_told_apart_with_offsets_into_the_ids_as_given)
{
    dice seed = {8};
    static int32_t tokens[6000];
    const size_t passages[][3] = {{50, 150, 30}, {230, 330, 30}, {1000, 3000, 2}, {5920, 6000, 30}};
    fill_unmarked(&seed, tokens, 6000);
    for (size_t i = 0; i < 50; i++)
        tokens[i] = 99999;
    for (size_t i = 0; i < PM_COUNT(passages); i++)
        mark(&seed, 42, tokens, passages[i][0], passages[i][1], (int)passages[i][2]);
    pm_detector *detector = detector_from(config_from("{key: 42, strip_token_ids: [99999]}"));
    const pm_score score = examine(detector, tokens, 6000, NULL, PM_DETECT_SPANS);
    cr_assert(is_well_formed(&score, 6000));
    cr_assert_eq(score.n_spans, PM_COUNT(passages));
    for (size_t i = 0; i < PM_COUNT(passages); i++)
        cr_assert(locates(&score.spans[i], passages[i][0], passages[i][1], i == 2 ? 60 : 10),
                  "%zu to %zu", score.spans[i].token_start, score.spans[i].token_end);
    pm_detector_destroy(detector);
}

Test(spans, a_text_marked_throughout_is_one_passage)
{
    dice seed = {9};
    pm_detector *detector = detector_from(config_from("key: 42"));
    static int32_t tokens[5000];
    for (size_t count = 10; count <= 5000; count = count * 3 / 2) {
        mark(&seed, 42, tokens, 0, count, 30);
        const pm_score score = examine(detector, tokens, count, NULL, PM_DETECT_SPANS);
        cr_assert(score.n_spans == 1 && locates(score.spans, 0, count, 3), "%zu tokens", count);
    }
    pm_detector_destroy(detector);
}

/* Each passage outdoes the one before, which would make a naive search as deep as they are many. */
Test(spans, hundreds_of_ever_stronger_passages_are_all_listed)
{
    enum { PASSAGES = 300, PERIOD = 1500, COUNT = PASSAGES * PERIOD };
    static int32_t tokens[COUNT];
    dice seed = {10};
    fill_unmarked(&seed, tokens, COUNT);
    for (size_t i = 0; i < PASSAGES; i++)
        mark(&seed, 42, tokens, i * PERIOD, i * PERIOD + 60 + 2 * i, 16);
    pm_detector *detector = detector_from(config_from("key: 42"));
    const pm_score score = examine(detector, tokens, COUNT, NULL, PM_DETECT_SPANS);
    cr_assert(is_well_formed(&score, COUNT));
    cr_assert_eq(score.n_spans, PASSAGES, "%zu", score.n_spans);
    size_t located = 0;
    for (size_t i = 0; i < PASSAGES; i++)
        located += locates(&score.spans[i], i * PERIOD, i * PERIOD + 60 + 2 * i, 25);
    cr_assert_geq(located, PASSAGES * 95 / 100, "%zu", located);
    pm_detector_destroy(detector);
}
