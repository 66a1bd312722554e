/* pm_chooser. tests/llama/ holds it to the first release's adapter, through many more calls. */
#include "support/backends.h"
#include "support/dice.h"

#include <math.h>

TestSuite(chooser, .fini = clean_up);

static pm_chooser *chooser_of(const pm_config *config, pm_chooser_options options)
{
    pm_chooser *chooser = NULL;
    options.struct_size = sizeof options;
    MUST(pm_chooser_create(config, &options, &chooser, &error));
    return chooser;
}

/* The ids climb as the text goes on, far past the room that was reserved. */
static void expect_a_samplers_tokens(pm_prf_version version, pm_request request, int32_t count,
                                     bool is_filtered)
{
    enum { STEPS = 40, VOCAB_SIZE = 30000 };
    const pm_config *config = config_of("{active: a, profiles: [{name: a, key: 1}, "
                                        "{name: b, %s, context_width: 2}]}",
                                        key_settings(version, 2));
    const uint64_t seed = 9;
    request.seed = &seed;
    pm_chooser *chooser = chooser_of(config, (pm_chooser_options){.vocab_size = 10,
                                                                  .request = &request,
                                                                  .profile = "b",
                                                                  .default_opening_nats = 12});
    pm_sampler *sampler = sampler_of(
        config,
        (pm_sampler_options){.vocab_size = VOCAB_SIZE, .profile = "b", .default_opening_nats = 12});
    MUST(pm_sampler_start(sampler, 0, &request, &error));

    dice luck = {1};
    float *row = SHARE_ZEROS(PM_BACKEND_AUTO, float, VOCAB_SIZE);
    pm_choice *choices = SHARE_ZEROS(PM_BACKEND_AUTO, pm_choice, count + 1);
    for (int32_t step = 0; step < STEPS; step++) {
        for (int32_t token = 0; token < VOCAB_SIZE; token++)
            row[token] = -INFINITY;
        for (int32_t i = 0, token = step % 2 * step * 600; i < count; i++, token += 2)
            choices[i] = (pm_choice){token, row[token] = 6 * roll_fraction(&luck), -1};
        choices[count] = (pm_choice){step % 2 ? -1 : PM_MAX_VOCAB_SIZE, 99, -1};

        size_t chosen = 0;
        int32_t token;
        float probability, total = 0;
        MUST(pm_chooser_choose(chooser, choices, (size_t)count + 1, &chosen, &error));
        run_sampler_step(sampler, (pm_step_args){.rows = 1,
                                                 .logits = row,
                                                 .tokens = &token,
                                                 .probabilities = &probability});
        cr_assert_eq(choices[chosen].token, token, "step %d of %d choices", step, count);
        cr_assert_float_eq(choices[chosen].probability / probability, 1, 1e-5);
        for (int32_t i = 0; i <= count; i++)
            total += choices[i].probability;
        cr_assert_float_eq(total, is_filtered ? probability : 1, 1e-4);
        pm_chooser_accept(chooser, token);
    }
    pm_chooser_destroy(chooser);
}

TEST_EACH_VERSION(chooser, it_draws_a_samplers_tokens_from_lists_of_any_length)
{
    for (int32_t count = 1; count < 3000; count *= 3) {
        pm_request request = PM_REQUEST_INIT;
        request.temperature = 0.7f;
        expect_a_samplers_tokens(version, request, count, false);
        request.top_p = 0.9f;
        request.repetition_penalty = 1.5f;
        expect_a_samplers_tokens(version, request, count, true);
    }
}

Test(chooser, a_reset_replaces_a_random_seed)
{
    pm_chooser *chooser =
        chooser_of(config_of("key: 42"), (pm_chooser_options){.default_opening_nats = 5});
    pm_choice choices[] = {{0, 0, 0}, {1, 0, 0}};
    size_t ones = 0, chosen = 0;
    for (int answer = 0; answer < 64; answer++, ones += chosen) {
        pm_chooser_reset(chooser);
        MUST(pm_chooser_choose(chooser, choices, 2, &chosen, &error));
    }
    cr_assert(ones > 0 && ones < 64);
    pm_chooser_destroy(chooser);
}

Test(chooser, bad_arguments_are_refused)
{
    const pm_config *config = config_of("key: 42");
    pm_chooser *chooser = chooser_of(config, (pm_chooser_options){0}), *other;
    pm_choice hopeless[] = {{0, -INFINITY, 0}, {1, NAN, 0}, {-1, 0, 0}};
    size_t chosen = 7;
    cr_assert_eq(pm_chooser_choose(chooser, hopeless, 3, &chosen, NULL), PM_ERR_ROW);
    cr_assert_eq(pm_chooser_choose(chooser, NULL, 0, &chosen, NULL), PM_ERR_ROW);
    cr_assert_eq(pm_chooser_choose(chooser, NULL, 1, &chosen, NULL), PM_ERR_ARGUMENT);
    cr_assert_eq(pm_chooser_choose(chooser, hopeless, 3, NULL, NULL), PM_ERR_ARGUMENT);
    cr_assert_eq(chosen, 7);
    cr_assert_eq(pm_chooser_clone(NULL, 0, &other, NULL), PM_ERR_ARGUMENT);
    pm_chooser_destroy(chooser);

    pm_chooser_options options = PM_CHOOSER_OPTIONS_INIT;
    cr_assert_eq(pm_chooser_create(NULL, &options, &other, NULL), PM_ERR_ARGUMENT);
    options.profile = "absent";
    cr_assert_eq(pm_chooser_create(config, &options, &other, NULL), PM_ERR_CONFIG);
    options.vocab_size = -1;
    cr_assert_eq(pm_chooser_create(config, &options, &other, NULL), PM_ERR_ARGUMENT);
    cr_assert_null(other);
}
