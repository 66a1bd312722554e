/* Faults that users of other tools have met, each as a small input with its right result. */
#include "harness.h"
#include "support/dice.h"

#include <math.h>

TestSuite(cases, .fini = clean_up);

/* The first 20 tokens that plain_config draws from 16 equal logits, by the specification. */
static const int32_t known[][20] = {
    [PM_PRF_V1] = {0, 4, 0, 3, 12, 6, 2, 13, 12, 15, 1, 15, 3, 10, 6, 5, 5, 4, 0, 0},
    [PM_PRF_V2] = {13, 5, 6, 15, 7, 6, 15, 2, 13, 15, 8, 1, 9, 6, 11, 11, 12, 10, 3, 13},
};

static void expect_known(pm_prf_version version, pm_sampler *sampler, int32_t slot)
{
    cr_assert_arr_eq(output_of(sampler, slot, 20), known[version], sizeof *known);
}

static pm_score score_of(const pm_config *config, const int32_t *tokens, size_t count)
{
    pm_detector *detector = NULL;
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_create(config, &detector, &error));
    MUST(pm_detector_score(detector, tokens, count, &score, &error));
    pm_detector_destroy(detector);
    return score;
}

TEST_EACH_VERSION(cases, the_prompt_stays_out_of_the_context)
{
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = small_sampler(backend, plain_config(version), 16, 2);
        START(sampler, 0, request.prompt = ((int32_t[]){1, 2, 3}), request.prompt_length = 3);
        START(sampler, 1, request.prompt = known[version], request.prompt_length = 20);
        generate_flat(sampler, 2, 16, 20);
        expect_known(version, sampler, 0);
        expect_known(version, sampler, 1);
    }
}

TEST_EACH_VERSION(cases, a_row_does_not_depend_on_its_batch_or_its_slot_s_past)
{
    dice d = {1};
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = small_sampler(backend, plain_config(version), 16, 64);
        const int32_t batches[] = {1, 7, 64, 7};
        for (size_t i = 0; i < 4; i++) {
            const int32_t rows = batches[i], watched = roll(&d, rows);
            int32_t *slots = SHARE_ZEROS(backend, int32_t, rows);
            float *logits = SHARE_ZEROS(backend, float, rows * 16);
            for (int32_t slot = 0; slot < rows; slot++)
                START(sampler, slots[slot] = slot, request.top_k = slot == watched ? 0 : slot % 5);
            for (int step = 0; step < 20; step++) {
                for (int32_t row = rows - 1; row >= 0; row--) {
                    const int32_t other = roll(&d, row + 1), slot = slots[other];
                    slots[other] = slots[row];
                    slots[row] = slot;
                    for (int32_t token = 0; token < 16; token++)
                        logits[row * 16 + token] = slot == watched ? 0 : 5 * roll_fraction(&d);
                }
                run_sampler_step(sampler,
                                 (pm_step_args){.rows = rows,
                                                .slots = slots,
                                                .logits = logits,
                                                .tokens = SHARE_ZEROS(backend, int32_t, rows)});
            }
            expect_known(version, sampler, watched);
        }
    }
}

static void keep_warning(void *kept, const char *message)
{
    strncat(kept, message, 511 - strlen(kept));
}

Test(cases, greedy_requests_are_counted_as_unmarked_and_warned_of_once)
{
    FOR_EACH_BACKEND (backend) {
        char warnings[512] = "";
        pm_sampler *sampler =
            sampler_of(config_of("key: 42"), (pm_sampler_options){.backend = backend,
                                                                  .vocab_size = 16,
                                                                  .max_length = 64,
                                                                  .warn = keep_warning,
                                                                  .warn_user = warnings});
        START(sampler, 2, request.temperature = 0, request.watermark = 0);
        cr_assert_str_empty(warnings);
        START(sampler, 0, request.temperature = 0);
        const size_t one_warning = strlen(warnings);
        cr_assert_not_null(strstr(warnings, "greedy"));
        START(sampler, 1, request.top_k = 1);
        cr_assert_eq(strlen(warnings), one_warning);

        generate_flat(sampler, 3, 16, 10);
        for (int32_t slot = 0; slot < 3; slot++)
            cr_assert_eq(counts_of(sampler, slot).unmarked, 10);

        MUST(pm_sampler_fork(sampler, 0, 3, NULL, &error));
        cr_assert_not_null(strstr(warnings + one_warning, "dual_key_gumbel"));
    }
}

Test(cases, placeholders_cannot_enter_the_history)
{
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = small_sampler(backend, config_of("key: 42"), 16, 1);
        MUST(pm_sampler_start(sampler, 0, NULL, &error));
        MUST_REFUSE(pm_sampler_append(sampler, 0, (int32_t[]){3, -1}, 2, &error), PM_ERR_TOKEN,
                    "tokens[1] is -1");
        MUST_REFUSE(pm_sampler_append(sampler, 0, (int32_t[]){16}, 1, &error), PM_ERR_TOKEN, "16");
        cr_assert_eq(counts_of(sampler, 0).length, 0);
    }
}

TEST_EACH_VERSION(cases, drafts_take_part_in_the_repeat_search)
{
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = small_sampler(backend, plain_config(version), 16, 2);
        float *logits = SHARE_ZEROS(backend, float, 2 * 5 * 16);
        for (int32_t slot = 0; slot < 2; slot++) {
            MUST(pm_sampler_start(sampler, slot, NULL, &error));
            MUST(pm_sampler_append(sampler, slot, (int32_t[]){1, 2, 3, 4}, 4, &error));
        }
        for (int32_t position = 0; position < 4; position++)
            logits[position * 16 + position + 1] = 100;
        logits[5 * 16 + 9] = 100; /* the second row's model disagrees at once */

        int32_t *counts = SHARE_ZEROS(backend, int32_t, 2);
        run_sampler_step(sampler,
                         (pm_step_args){.rows = 2,
                                        .logits = logits,
                                        .max_draft = 4,
                                        .drafts = SHARE(backend, int32_t, 1, 2, 3, 4, 1, 2, 3, 4),
                                        .tokens = SHARE_ZEROS(backend, int32_t, 10),
                                        .counts = counts});
        cr_assert(counts[0] == 5 && counts[1] == 1);
        cr_assert(counts_of(sampler, 0).marked == 4 && counts_of(sampler, 0).repeated == 1);

        /* Had the rejected drafts left a trace, the context 2, 3, 4, 1 would now be a repeat. */
        MUST(pm_sampler_append(sampler, 1, (int32_t[]){2, 3, 4, 1}, 4, &error));
        generate_flat(sampler, 2, 16, 1);
        cr_assert(counts_of(sampler, 1).marked == 2 && counts_of(sampler, 1).repeated == 0);
    }
}

TEST_EACH_VERSION(cases, a_tiny_vocabulary_does_not_loop)
{
    enum { STEPS = 10000 };
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler =
            sampler_of(plain_config(version),
                       (pm_sampler_options){.backend = backend, .vocab_size = 2, .max_batch = 1});
        START(sampler, 0, request.seed = &(uint64_t){1});
        generate_flat(sampler, 1, 2, STEPS);
        const int32_t *output = output_of(sampler, 0, STEPS);
        int32_t ones = 0;
        for (int32_t i = 0; i < STEPS; i++)
            ones += output[i];
        cr_assert_leq(counts_of(sampler, 0).marked, 20);
        cr_assert(ones >= 4800 && ones <= 5200, "%d ones", ones);
    }
}

Test(cases, the_dual_key_gives_different_answers_that_are_all_detected)
{
    const pm_config *config = config_of("{key: 42, algorithm: dual_key_gumbel, alpha: 0.5}");
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = small_sampler(backend, config, 32000, 8);
        for (int32_t slot = 0; slot < 8; slot++)
            START(sampler, slot, request.seed = &(uint64_t){(uint64_t)slot});
        generate_flat(sampler, 8, 32000, 64);
        for (int32_t slot = 0; slot < 8; slot++) {
            cr_assert_lt(score_of(config, output_of(sampler, slot, 64), 64).log10_p, -30);
            for (int32_t other = 0; other < slot; other++)
                cr_assert_arr_neq(output_of(sampler, slot, 64), output_of(sampler, other, 64),
                                  64 * sizeof(int32_t));
        }
    }
}

Test(cases, both_sides_take_the_same_default_alpha)
{
    const pm_config *implied = config_of("{key: 42, algorithm: dual_key_gumbel}");
    const pm_config *stated = config_of("{key: 42, algorithm: dual_key_gumbel, alpha: 0.1}");
    const int32_t *outputs[2];
    for (int i = 0; i < 2; i++) {
        pm_sampler *sampler = small_sampler(PM_BACKEND_AUTO, i ? implied : stated, 100, 1);
        START(sampler, 0, request.seed = &(uint64_t){3});
        generate_flat(sampler, 1, 100, 200);
        outputs[i] = output_of(sampler, 0, 200);
    }
    cr_assert_arr_eq(outputs[0], outputs[1], 200 * sizeof(int32_t));
    cr_assert_eq(score_of(implied, outputs[0], 200).score, score_of(stated, outputs[0], 200).score);
}
