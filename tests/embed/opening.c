/* The free opening. model.c follows it through every call; here are its rule and its edges. */
#include "harness.h"
#include "support/vectors.h"

TestSuite(opening, .fini = clean_up);

enum { WIDE = 1024, CAP = 256 };

/* Steps slot 0 until it draws a token of this probability. Tokens take turns to hold the rest. */
static void draw_with_probability(pm_sampler *sampler, float *row, int32_t *token, double wanted)
{
    const int32_t equals = (int32_t)(1 / wanted + 1e-9);
    for (int32_t rest = equals; rest < equals + WIDE; rest++) {
        memset(row, 0, WIDE * sizeof *row);
        for (int32_t i = 1; i <= equals; i++)
            row[(rest + i) % WIDE] = (float)wanted;
        row[rest % WIDE] = (float)(1 - equals * wanted > 1e-9 ? 1 - equals * wanted : 0);
        run_sampler_step(sampler, (pm_step_args){.rows = 1,
                                                 .logits = row,
                                                 .logit_type = PM_PROBABILITIES,
                                                 .tokens = token});
        if (*token != rest % WIDE)
            return;
        MUST(pm_sampler_rollback(sampler, 0, 1, &error));
    }
    cr_assert_fail("no token of probability %g was drawn", wanted);
}

TEST_EACH_VERSION(opening, known_answers)
{
    json_object *vectors = vectors_load("opening.json");
    FOR_EACH_BACKEND (backend) {
        FOR_EACH (known, field(vectors, "cases")) {
            const double nats = field_double(known, "nats");
            pm_sampler *sampler = small_sampler(
                backend, config_of("{%s, opening_nats: %g}", key_settings(version, 42), nats), WIDE,
                1);
            float *row = SHARE_ZEROS(backend, float, WIDE);
            int32_t *token = SHARE_ZEROS(backend, int32_t, 1);
            START(sampler, 0, request.seed = &(uint64_t){7});
            FOR_EACH (probability, field(known, "probabilities"))
                draw_with_probability(sampler, row, token, json_object_get_double(probability));
            cr_assert_eq(counts_of(sampler, 0).unmarked, field_int(known, "unmarked"),
                         "%s, case %zu", pm_backend_name(backend), known_index);
            clean_up();
        }
    }
    json_object_put(vectors);
}

TEST_EACH_VERSION(opening, a_part_of_an_eighth_needs_a_whole_one)
{
    /* A token of two equal ones gives 5 eighths. */
    static const struct {
        const char *nats;
        int32_t unmarked;
    } cases[] = {{"0", 0}, {"1e-9", 1}, {"0.625", 1}, {"0.626", 2}, {"32", 52}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const pm_config *config =
            config_of("{%s, opening_nats: %s}", key_settings(version, 42), cases[i].nats);
        pm_sampler *sampler = small_sampler(PM_BACKEND_AUTO, config, 2, 1);
        MUST(pm_sampler_start(sampler, 0, NULL, &error));
        generate_flat(sampler, 1, 2, 60);
        cr_assert_eq(counts_of(sampler, 0).unmarked, cases[i].unmarked, "%s nats", cases[i].nats);
    }
}

TEST_EACH_VERSION(opening, it_ends_at_the_cap_and_comes_back_with_a_rollback)
{
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = sampler_of(
            config_of("{%s, opening_nats: 32, deduplicate_contexts: none}",
                      key_settings(version, 42)),
            (pm_sampler_options){
                .backend = backend, .vocab_size = 2, .max_batch = 1, .max_length = 2 * CAP});
        MUST(pm_sampler_start(sampler, 0, NULL, &error));
        MUST(pm_sampler_append(sampler, 0, SHARE_ZEROS(PM_BACKEND_AUTO, int32_t, CAP), CAP - 2,
                               &error));
        for (int round = 0; round < 2; round++) {
            generate_flat(sampler, 1, 2, 5);
            const pm_counts counts = counts_of(sampler, 0);
            cr_assert(counts.unmarked == 2 && counts.marked == 3, "%s", pm_backend_name(backend));
            MUST(pm_sampler_rollback(sampler, 0, 5, &error));
        }
    }
}

TEST_EACH_VERSION(opening, forks_of_a_fresh_slot_differ_and_are_marked)
{
    enum { FORKS = 8, LENGTH = 40, VOCAB_SIZE = 50 };
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler =
            small_sampler(backend, config_of("{%s, opening_nats: 5}", key_settings(version, 42)),
                          VOCAB_SIZE, FORKS);
        START(sampler, 0, request.seed = &(uint64_t){0});
        for (int32_t slot = 1; slot < FORKS; slot++)
            MUST(pm_sampler_fork(sampler, 0, slot, &(uint64_t){(uint64_t)slot}, &error));
        generate_flat(sampler, FORKS, VOCAB_SIZE, LENGTH);

        pm_detector *detector;
        MUST(pm_detector_create(plain_config(version), &detector, &error));
        for (int32_t slot = 0; slot < FORKS; slot++) {
            const int32_t *answer = output_of(sampler, slot, LENGTH);
            pm_score score = PM_SCORE_INIT;
            MUST(pm_detector_score(detector, answer, LENGTH, &score, &error));
            cr_assert_lt(score.log10_p, -12);
            for (int32_t other = 0; other < slot; other++)
                cr_assert_arr_neq(answer, output_of(sampler, other, LENGTH), 4 * sizeof *answer);
        }
        pm_detector_destroy(detector);
    }
}

TEST_EACH_VERSION(opening, a_cloned_sampler_goes_on_as_the_original_does)
{
    enum { LENGTH = 30 };
    const pm_config *config = config_of("{%s, opening_nats: 5}", key_settings(version, 42));
    for (int32_t before = 0; before < 12; before += 5) {
        pm_sampler *sampler = small_sampler(PM_BACKEND_AUTO, config, 2, 2), *clone;
        MUST(pm_sampler_start(sampler, 0, NULL, &error));
        generate_flat(sampler, 1, 2, before);
        MUST(pm_sampler_clone(sampler, 1, &clone, &error));
        generate_flat(sampler, 1, 2, LENGTH - before);
        cr_assert_eq(counts_of(clone, 0).length, before);
        generate_flat(clone, 1, 2, LENGTH - before);
        cr_assert_arr_eq(output_of(clone, 0, LENGTH), output_of(sampler, 0, LENGTH),
                         LENGTH * sizeof(int32_t));
        cr_assert_eq(counts_of(clone, 0).unmarked, 8);
        MUST_REFUSE(pm_sampler_rollback(clone, 1, 0, &error), PM_ERR_STATE, "started");
        pm_sampler_destroy(clone);
    }
    pm_sampler *clone;
    MUST_REFUSE(pm_sampler_clone(NULL, 1, &clone, &error), PM_ERR_ARGUMENT, "sampler");
    FOR_EACH_BACKEND (backend)
        if (backend == PM_BACKEND_CUDA)
            MUST_REFUSE(pm_sampler_clone(small_sampler(backend, config, 2, 1), 1, &clone, &error),
                        PM_ERR_UNSUPPORTED, "pm_sampler_fork");
}

typedef struct heard {
    int count;
    char last[512];
} heard;

static void hear(void *user, const char *message)
{
    heard *warnings = user;
    warnings->count++;
    snprintf(warnings->last, sizeof warnings->last, "%s", message);
}

static pm_sampler *overheard(const char *setting, heard *warnings)
{
    return sampler_of(config_of("{key: 42, %s}", setting),
                      (pm_sampler_options){
                          .vocab_size = 16, .max_length = 64, .warn = hear, .warn_user = warnings});
}

Test(opening, a_config_that_leaves_it_unset_has_none_and_is_warned_once)
{
    static const int32_t released[12] = {0, 4, 0, 3, 12, 6, 2, 13, 12, 15, 1, 15};
    static const char *const settings[] = {"", "opening_nats: null", "opening_nats: 0"};
    for (int i = 0; i < 3; i++) {
        heard warnings = {0};
        pm_sampler *sampler = overheard(settings[i], &warnings);
        START(sampler, 2, request.watermark = 0);
        cr_assert_eq(warnings.count, 0);
        for (int32_t slot = 0; slot < 2; slot++)
            MUST(pm_sampler_start(sampler, slot, NULL, &error));
        generate_flat(sampler, 1, 16, 12);
        cr_assert_arr_eq(output_of(sampler, 0, 12), released, sizeof released);
        cr_assert_eq(warnings.count, i < 2);
        cr_assert(i == 2 || strstr(warnings.last, "opening_nats: 5"));
    }
}

Test(opening, only_a_fork_after_it_is_warned_of)
{
    heard warnings = {0};
    pm_sampler *sampler = overheard("opening_nats: 5", &warnings);
    MUST(pm_sampler_start(sampler, 0, NULL, &error));
    MUST(pm_sampler_fork(sampler, 0, 1, NULL, &error));
    cr_assert_eq(warnings.count, 0);
    generate_flat(sampler, 1, 16, 2);
    MUST(pm_sampler_fork(sampler, 0, 1, NULL, &error));
    cr_assert(warnings.count == 1 && strstr(warnings.last, "forks"));
}
