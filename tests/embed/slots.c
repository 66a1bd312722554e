/* A sampler's defaults, limits and failures. */
#include "harness.h"

#include <math.h>

TestSuite(slots, .fini = clean_up);

Test(slots, every_failed_row_has_its_status_and_commits_nothing)
{
    const pm_row_status expected[] = {
        PM_ROW_OK,          PM_ROW_PADDING, PM_ROW_DUPLICATE_SLOT,  PM_ROW_BAD_SETTING,
        PM_ROW_NOT_STARTED, PM_ROW_FULL,    PM_ROW_NOTHING_TO_DRAW, PM_ROW_BAD_TOKEN,
        PM_ROW_BAD_SETTING,
    };
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler =
            sampler_of(config_of("key: 42"),
                       (pm_sampler_options){
                           .backend = backend, .vocab_size = 2, .max_batch = 9, .max_length = 4});
        for (int32_t slot = 0; slot < 6; slot++)
            MUST(pm_sampler_start(sampler, slot, NULL, &error));
        MUST(pm_sampler_release(sampler, 1, &error));
        MUST(pm_sampler_append(sampler, 2, (int32_t[]){0, 0, 0, 0}, 4, &error));

        float *logits = SHARE_ZEROS(backend, float, 9 * 2 * 2);
        for (int32_t position = 0; position < 9 * 2; position++)
            logits[position * 2] = -INFINITY;
        logits[6 * 4 + 3] = NAN; /* after a draft that was right */
        const pm_step_args args = {
            .rows = 9,
            .slots = SHARE(backend, int32_t, 0, -1, 0, 9, 1, 2, 3, 4, 5),
            .logits = logits,
            .max_draft = 1,
            .drafts = SHARE(backend, int32_t, 1, 1, 1, 1, 1, 1, 1, 2, 1),
            .draft_counts = SHARE(backend, int32_t, 1, 1, 1, 1, 1, 1, 1, 1, 2),
            .tokens = memset(SHARE_ZEROS(backend, int32_t, 18), 0xFF, 18 * 4),
            .counts = SHARE_ZEROS(backend, int32_t, 9),
            .statuses = SHARE_ZEROS(backend, pm_row_status, 9)};
        run_sampler_step(sampler, args);
        cr_assert_arr_eq(args.statuses, expected, sizeof expected, "%s", pm_backend_name(backend));
        cr_assert_arr_eq(args.tokens, ((int32_t[18]){1, 1}), 18 * sizeof(int32_t));
        cr_assert_arr_eq(args.counts, ((int32_t[9]){2}), 9 * sizeof(int32_t));
        for (int32_t slot = 3; slot < 6; slot++)
            cr_assert_eq(counts_of(sampler, slot).length, 0);
        cr_assert_eq(pm_sampler_check(sampler, NULL),
                     backend == PM_BACKEND_CUDA ? PM_ERR_ROW : PM_OK);
        MUST(pm_sampler_check(sampler, &error));
    }
}

TEST_EACH_VERSION(slots, the_config_gives_defaults_and_an_update_keeps_the_history)
{
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = small_sampler(
            backend, config_of("{%s, sampling: {top_k: 2}}", key_settings(version, 42)), 500, 1);
        START(sampler, 0, request.max_tokens = 30);
        generate_flat(sampler, 1, 500, 31);
        cr_assert(counts_of(sampler, 0).finished);

        pm_request request = PM_REQUEST_INIT;
        request.top_k = 0;
        MUST(pm_sampler_update(sampler, 0, &request, &error));
        generate_flat(sampler, 1, 500, 30);
        const int32_t *output = output_of(sampler, 0, 60);
        int32_t wide[2] = {0};
        for (int32_t i = 0; i < 60; i++)
            wide[i / 30] += output[i] >= 2;
        cr_assert(wide[0] == 0 && wide[1] > 25);
    }
}

Test(slots, new_stop_tokens_do_not_reach_back)
{
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = small_sampler(backend, config_of("key: 42"), 1, 1);
        MUST(pm_sampler_start(sampler, 0, NULL, &error));
        generate_flat(sampler, 1, 1, 1);
        pm_request request = PM_REQUEST_INIT;
        request.stop_tokens = (int32_t[]){0};
        request.num_stop_tokens = 1;
        MUST(pm_sampler_update(sampler, 0, &request, &error));
        generate_flat(sampler, 1, 1, 1);
        cr_assert(counts_of(sampler, 0).finished);

        MUST(pm_sampler_append(sampler, 0, (int32_t[]){0}, 1, &error));
        cr_assert_not(counts_of(sampler, 0).finished);
        MUST(pm_sampler_rollback(sampler, 0, 1, &error));
        cr_assert(counts_of(sampler, 0).finished);
        MUST(pm_sampler_rollback(sampler, 0, 1, &error));
        const pm_counts counts = counts_of(sampler, 0);
        cr_assert(!counts.finished && counts.marked == 1 && counts.length == 1);
    }
}

static void count_warning(void *count, const char *message)
{
    (void)message;
    ++*(int *)count;
}

Test(slots, forks_are_warned_of_unless_their_seeds_choose_between_keys)
{
    static const char *const alphas[] = {"0", "1", "0.1"};
    for (int i = 0; i < 3; i++) {
        int warnings = 0;
        pm_sampler *sampler = sampler_of(
            config_of("{key: 42, opening_nats: 0, algorithm: dual_key_gumbel, alpha: %s}",
                      alphas[i]),
            (pm_sampler_options){.vocab_size = 2, .warn = count_warning, .warn_user = &warnings});
        MUST(pm_sampler_start(sampler, 0, NULL, &error));
        MUST(pm_sampler_fork(sampler, 0, 1, NULL, &error));
        cr_assert_eq(warnings, i < 2, "alpha %s", alphas[i]);
    }
}

TEST_EACH_VERSION(slots, padding_columns_are_never_drawn)
{
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler = sampler_of(
            plain_config(version),
            (pm_sampler_options){
                .backend = backend, .vocab_size = 4, .num_valid_tokens = 2, .max_length = 8});
        MUST(pm_sampler_start(sampler, 0, NULL, &error));
        MUST(pm_sampler_start(sampler, 1, NULL, &error));
        int32_t *tokens = SHARE(backend, int32_t, -1, -1);
        run_sampler_step(
            sampler, (pm_step_args){.rows = 2,
                                    .logits = SHARE(backend, float, -50, 0, 99, 99, 0, -50, 99, 99),
                                    .tokens = tokens});
        cr_assert(tokens[0] == 1 && tokens[1] == 0);
    }
}

TEST_EACH_VERSION(slots, requests_and_forks_without_a_seed_differ)
{
    pm_sampler *sampler = small_sampler(PM_BACKEND_AUTO, plain_config(version), 1000, 3);
    START(sampler, 0, request.watermark = 0);
    START(sampler, 1, request.watermark = 0);
    MUST(pm_sampler_fork(sampler, 0, 2, NULL, &error));
    generate_flat(sampler, 3, 1000, 8);
    cr_assert_arr_neq(output_of(sampler, 0, 8), output_of(sampler, 1, 8), 8 * sizeof(int32_t));
    cr_assert_arr_neq(output_of(sampler, 0, 8), output_of(sampler, 2, 8), 8 * sizeof(int32_t));
}

Test(slots, bad_options_are_refused_by_name)
{
    const pm_config *config = config_of("key: 42");
#define REFUSES_OPTION(member, value)                                                              \
    do {                                                                                           \
        pm_sampler *sampler;                                                                       \
        pm_sampler_options options = {.struct_size = sizeof options, .vocab_size = 8};             \
        options.member = value;                                                                    \
        MUST_REFUSE(pm_sampler_create(config, &options, &sampler, &error), PM_ERR_ARGUMENT,        \
                    #member);                                                                      \
    } while (0)
    REFUSES_OPTION(struct_size, 4);
    REFUSES_OPTION(vocab_size, 0);
    REFUSES_OPTION(vocab_size, PM_MAX_VOCAB_SIZE + 1);
    REFUSES_OPTION(num_valid_tokens, 9);
    REFUSES_OPTION(max_batch, PM_MAX_BATCH + 1);
    REFUSES_OPTION(max_length, -1);
    REFUSES_OPTION(threads, -1);

    size_t small = 0, large = 0;
    pm_sampler_options options = {.struct_size = sizeof options, .vocab_size = 8, .max_batch = 1};
    MUST(pm_sampler_size(&options, &small, &error));
    options.max_batch = 2;
    MUST(pm_sampler_size(&options, &large, &error));
    cr_assert(large > small + 32768 * sizeof(int32_t) && large <= 2 * small);
}

Test(slots, bad_requests_are_refused_by_name_and_leave_the_slot_alone)
{
    pm_sampler *sampler = small_sampler(PM_BACKEND_AUTO, config_of("key: 42"), 8, 2);
    MUST(pm_sampler_start(sampler, 0, NULL, &error));
    generate_flat(sampler, 1, 8, 3);
#define REFUSES_REQUEST(member, value, status, words)                                              \
    do {                                                                                           \
        pm_request request = PM_REQUEST_INIT;                                                      \
        request.member = value;                                                                    \
        MUST_REFUSE(pm_sampler_start(sampler, 0, &request, &error), status, words);                \
    } while (0)
    REFUSES_REQUEST(temperature, -1, PM_ERR_ARGUMENT, "temperature");
    REFUSES_REQUEST(top_k, -2, PM_ERR_ARGUMENT, "top_k");
    REFUSES_REQUEST(top_p, 1.5f, PM_ERR_ARGUMENT, "top_p");
    REFUSES_REQUEST(min_p, NAN, PM_ERR_ARGUMENT, "min_p");
    REFUSES_REQUEST(repetition_penalty, 0, PM_ERR_ARGUMENT, "repetition_penalty");
    REFUSES_REQUEST(presence_penalty, INFINITY, PM_ERR_ARGUMENT, "presence_penalty");
    REFUSES_REQUEST(max_tokens, -1, PM_ERR_ARGUMENT, "max_tokens");
    REFUSES_REQUEST(prompt_length, 1, PM_ERR_ARGUMENT, "prompt is NULL");
    REFUSES_REQUEST(prompt_length, 257, PM_ERR_LIMIT, "max_length");
    REFUSES_REQUEST(num_stop_tokens, 33, PM_ERR_LIMIT, "32");

    static const int32_t zeros[256];
    MUST_REFUSE(pm_sampler_start(sampler, 2, NULL, &error), PM_ERR_ARGUMENT, "max_batch");
    MUST_REFUSE(pm_sampler_append(sampler, 0, zeros, 254, &error), PM_ERR_LIMIT, "full");
    MUST_REFUSE(pm_sampler_append(sampler, 1, zeros, 1, &error), PM_ERR_STATE, "not started");
    MUST_REFUSE(pm_sampler_rollback(sampler, 0, 4, &error), PM_ERR_ARGUMENT, "has 3");
    MUST_REFUSE(pm_sampler_fork(sampler, 0, 0, NULL, &error), PM_ERR_ARGUMENT, "itself");
    cr_assert_eq(counts_of(sampler, 0).length, 3);
}

Test(slots, wrong_shapes_are_refused_and_commit_nothing)
{
    pm_sampler *sampler = small_sampler(PM_BACKEND_AUTO, config_of("key: 42"), 2, 1);
    MUST(pm_sampler_start(sampler, 0, NULL, &error));
    int32_t out[3];
    pm_step_args args = {
        .struct_size = sizeof args, .rows = 2, .logits = (float[4]){0}, .tokens = out};
    MUST_REFUSE(pm_sampler_step(sampler, &args, &error), PM_ERR_ARGUMENT, "max_batch is 1");
    args.rows = 1;
    args.max_draft = 17;
    MUST_REFUSE(pm_sampler_step(sampler, &args, &error), PM_ERR_ARGUMENT, "pm_sampler_verify");
    MUST_REFUSE(pm_sampler_verify(sampler, &args, &error), PM_ERR_ARGUMENT, "max_draft is 16");
    args.max_draft = 1;
    args.drafts = (int32_t[]){-1};
    MUST_REFUSE(pm_sampler_verify(sampler, &args, &error), PM_ERR_ARGUMENT, "counts");
    args.counts = &out[2];
    MUST_REFUSE(pm_sampler_verify(sampler, &args, &error), PM_ERR_ROW, "row 0: a token id");
    MUST_REFUSE(pm_sampler_next(sampler, 0, (float[]){NAN, NAN}, out, &error), PM_ERR_ROW,
                "nothing");
    cr_assert_eq(counts_of(sampler, 0).length, 0);
    MUST(pm_sampler_next(sampler, 0, (float[]){NAN, 0}, out, &error));
    cr_assert_eq(out[0], 1);
}

TEST_EACH_VERSION(slots, a_sampler_marks_with_the_profile_that_it_names)
{
    const pm_config *ring = config_of("profiles: [{name: a, key: 1}, {name: b, %s, "
                                      "context_width: 2, sampling: {top_k: 9}}]",
                                      key_settings(version, 2));
    const pm_config *alone =
        config_of("{%s, context_width: 2, sampling: {top_k: 9}}", key_settings(version, 2));
    const uint64_t seed = 1;
    FOR_EACH_BACKEND (backend) {
        pm_sampler_options options = {.backend = backend, .vocab_size = 64, .max_length = 32};
        pm_sampler *samplers[] = {sampler_of(alone, options), sampler_of(ring, options), NULL};
        options.profile = "b";
        samplers[2] = sampler_of(ring, options);
        const int32_t *outputs[3];
        for (int i = 0; i < 3; i++) {
            START(samplers[i], 0, request.seed = &seed);
            generate_flat(samplers[i], 1, 64, 20);
            outputs[i] = output_of(samplers[i], 0, 20);
        }
        cr_assert_arr_neq(outputs[0], outputs[1], 20 * sizeof(int32_t));
        cr_assert_arr_eq(outputs[0], outputs[2], 20 * sizeof(int32_t));
    }
    pm_sampler *sampler;
    const pm_sampler_options unknown = {sizeof unknown, .vocab_size = 64, .profile = "c"};
    MUST_REFUSE(pm_sampler_create(ring, &unknown, &sampler, &error), PM_ERR_CONFIG, "named \"c\"");
}

Test(slots, a_default_opening_yields_to_the_profiles_own)
{
    /* A token of 64 equal ones gives 4.2 nats. */
    const struct {
        const char *setting;
        int32_t unmarked;
    } cases[] = {{"", 2}, {"opening_nats: 0", 0}, {"opening_nats: 9", 3}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        pm_sampler *sampler =
            sampler_of(config_of("key: 1\n%s", cases[i].setting),
                       (pm_sampler_options){.vocab_size = 64, .default_opening_nats = 5});
        START(sampler, 0, request.top_k = 0);
        generate_flat(sampler, 1, 64, 6);
        cr_assert_eq(counts_of(sampler, 0).unmarked, cases[i].unmarked);
    }
}

Test(slots, a_top_k_of_minus_one_is_off)
{
    FOR_EACH_BACKEND (backend) {
        pm_sampler *sampler =
            small_sampler(backend, config_of("{key: 1, sampling: {top_k: -1}}"), 64, 3);
        const uint64_t seed = 1;
        START(sampler, 0, request.seed = &seed, request.top_k = 0);
        START(sampler, 1, request.seed = &seed, request.top_k = -1);
        START(sampler, 2, request.seed = &seed);
        generate_flat(sampler, 3, 64, 20);
        for (int32_t slot = 1; slot < 3; slot++)
            cr_assert_arr_eq(output_of(sampler, 0, 20), output_of(sampler, slot, 20),
                             20 * sizeof(int32_t));
    }
}
