/* Damaged, unmarked texts under fresh keys. --verbose prints the rates. */
#include "samples.h"

#include "base/bytes.h"
#include "support/dice.h"

#include <criterion/logging.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void set_up(void)
{
    scratch_enter();
    char *json = byte_tokenizer_json(BYTE_LEVEL, 0);
    write_text("bytes.json", json);
    free(json);
}

TestSuite(repair_rates, .init = set_up, .fini = scratch_leave);

/* Short words with damage between them, so that the two forms share few contexts. */
static void write_damaged_text(dice *seed, pm_buffer *text)
{
    static const char *const gaps[] = {"\u00a0", " \u200b", "  ", "\r\n> ", "\u2019", "\u043e "};
    pm_buffer_clear(text);
    for (int n_words = 5 + roll(seed, 60); n_words > 0; n_words--) {
        for (int n_letters = 2 + roll(seed, 3); n_letters > 0; n_letters--)
            pm_buffer_append(text, &(char){(char)('a' + roll(seed, 26))}, 1);
        pm_buffer_puts(text, gaps[roll(seed, PM_COUNT(gaps))]);
    }
}

static double p_under_fresh_key(dice *seed, pm_slice text)
{
    pm_config *config = config_from("{key: %" PRIu64 ", tokenizer: bytes.json, repair_text: true}",
                                    roll_bits(seed));
    pm_text_detector *detector;
    MUST(pm_text_detector_create(config, &detector, &error));
    const pm_text_input input = {sizeof input, .text = text.data, .size = text.size};
    pm_score score = PM_SCORE_INIT;
    MUST(pm_text_detector_examine(detector, &input, 0, &score, NULL, &error));
    pm_text_detector_destroy(detector);
    pm_config_destroy(config);
    return score.p_value;
}

static double most_by_chance(double level, size_t count)
{
    const double expected = level * (double)count;
    return expected + 3.1 * sqrt(expected) + 1;
}

/* Scores 10,000 texts, times PHILOMARK_TRIALS. */
Test(repair_rates, repair_flags_no_more_than_the_threshold_allows)
{
    const char *trials = getenv("PHILOMARK_TRIALS");
    const size_t count = 10000 * (trials ? strtoul(trials, NULL, 10) : 1);
    const double levels[] = {0.1, 0.01, 0.001};
    size_t flagged[PM_COUNT(levels)] = {0}, flagged_unpaid = 0;
    dice seed = {14};
    pm_buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        write_damaged_text(&seed, &text);
        const double p = p_under_fresh_key(&seed, pm_buffer_slice(&text));
        for (size_t j = 0; j < PM_COUNT(levels); j++)
            flagged[j] += p <= levels[j];
        flagged_unpaid += p / 2 <= levels[0];
    }
    pm_buffer_free(&text);
    for (size_t j = 0; j < PM_COUNT(levels); j++) {
        cr_log_info("%zu of %zu at p <= %g", flagged[j], count, levels[j]);
        cr_expect_leq((double)flagged[j], most_by_chance(levels[j], count));
    }
    cr_expect_gt((double)flagged_unpaid, most_by_chance(levels[0], count),
                 "the test must notice a second look that is not paid for");
}
