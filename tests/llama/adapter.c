/* The llama_sampler, driven through the real libllama. */
#include "support/backends.h"

#include <philomark/llama.h>

TestSuite(llama, .fini = clean_up);

/* The first tokens that key 42 draws from 16 equal logits. */
static const int32_t known[12] = {0, 4, 0, 3, 12, 6, 2, 13, 12, 15, 1, 15};

static struct llama_sampler *marker(const pm_request *request)
{
    pm_error error = {""};
    struct llama_sampler *sampler =
        pm_llama_sampler_init(config_of("key: 42"), 20, request, &error);
    cr_assert_not_null(sampler, "%s", error.message);
    return sampler;
}

/* From 16 equal candidates of the 20, in a scrambled order, whose `p` is stale. */
static llama_token choose(struct llama_sampler *sampler)
{
    llama_token_data data[16];
    for (int32_t i = 0; i < 16; i++)
        data[i] = (llama_token_data){(i * 5 + 3) % 16, 0.0f, (float)i};
    llama_token_data_array candidates = {data, 16, -1, false};
    llama_sampler_apply(sampler, &candidates);
    return data[candidates.selected].id;
}

static void expect_known(struct llama_sampler *sampler, int from, int to)
{
    for (int i = from; i < to; i++) {
        cr_assert_eq(choose(sampler), known[i], "token %d", i);
        cr_assert_eq(choose(sampler), known[i], "a second apply, as for a grammar, changed it");
        llama_sampler_accept(sampler, known[i]);
    }
}

Test(llama, prompts_turns_and_resets_each_begin_a_new_answer)
{
    struct llama_sampler *sampler = marker(NULL);
    for (int turn = 0; turn < 2; turn++) {
        llama_sampler_accept(sampler, 7);
        llama_sampler_accept(sampler, LLAMA_TOKEN_NULL);
        llama_sampler_accept(sampler, 19);
        expect_known(sampler, 0, 12);
    }
    llama_sampler_reset(sampler);
    expect_known(sampler, 0, 12);
    llama_sampler_free(sampler);
}

Test(llama, a_clone_goes_on_alone)
{
    struct llama_sampler *sampler = marker(NULL);
    expect_known(sampler, 0, 5);
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    expect_known(sampler, 5, 12);
    llama_sampler_free(sampler);
    expect_known(clone, 5, 12);
    llama_sampler_free(clone);
}

Test(llama, the_mark_outlasts_the_history)
{
    enum { STEPS = PM_LLAMA_HISTORY + 100, TAIL = 100 };
    struct llama_sampler *sampler = marker(NULL);
    int32_t *tokens = SHARE_ZEROS(PM_BACKEND_AUTO, int32_t, STEPS);
    for (int32_t i = 0; i < STEPS; i++)
        llama_sampler_accept(sampler, tokens[i] = choose(sampler));
    llama_sampler_free(sampler);

    pm_detector *detector = NULL;
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_create(config_of("key: 42"), &detector, &error));
    MUST(pm_detector_score(detector, tokens + STEPS - TAIL, TAIL, &score, &error));
    cr_assert_lt(score.log10_p, -6);
    pm_detector_destroy(detector);
}

Test(llama, a_request_brings_its_filters_or_is_refused)
{
    pm_request request = PM_REQUEST_INIT;
    request.top_k = 2;
    struct llama_sampler *sampler = marker(&request);
    for (int i = 0; i < 20; i++) {
        const llama_token token = choose(sampler);
        cr_assert_lt(token, 2);
        llama_sampler_accept(sampler, token);
    }
    llama_sampler_free(sampler);

    pm_error error;
    request.top_p = 2;
    cr_assert_null(pm_llama_sampler_init(config_of("key: 42"), 20, &request, &error));
    cr_assert_not_null(strstr(error.message, "top_p"));
}

#ifndef PM_LLAMA_IS_RELEASED
Test(llama, a_token_that_is_accepted_again_counts_once)
{
    struct llama_sampler *sampler = marker(NULL);
    for (int i = 0; i < 12; i++) {
        cr_assert_eq(choose(sampler), known[i], "token %d", i);
        for (int times = 0; times < 2 + i % 2; times++)
            llama_sampler_accept(sampler, known[i]);
    }
    llama_sampler_free(sampler);
}

/* llama_sampler_copy, which newer builds have, aborts otherwise. */
Test(llama, samplers_and_clones_share_one_table)
{
    struct llama_sampler *samplers[3] = {marker(NULL), marker(NULL)};
    samplers[2] = llama_sampler_clone(samplers[0]);
    for (int i = 3; i-- > 0;) {
        cr_assert_eq(samplers[i]->iface, samplers[0]->iface);
        llama_sampler_free(samplers[i]);
    }
}

Test(llama, probabilities_are_filled_as_dist_fills_them)
{
    enum { MOST = 3000 };
    static llama_token_data ours[MOST], theirs[MOST];
    struct llama_sampler *sampler = marker(NULL), *dist = llama_sampler_init_dist(1);
    for (size_t count = 1; count <= MOST; count = 3 * count + 1) {
        for (size_t i = 0; i < count; i++) {
            const float logit = i % 7 == 3 ? -INFINITY : 30 + 4 * sinf((float)i);
            ours[i] = theirs[i] = (llama_token_data){(llama_token)(count - i) * 5, logit, 0.5f};
        }
        llama_sampler_apply(sampler, &(llama_token_data_array){ours, count, -1, false});
        llama_sampler_apply(dist, &(llama_token_data_array){theirs, count, -1, false});
        for (size_t i = 0; i < count; i++) {
            cr_assert(ours[i].id == theirs[i].id && ours[i].logit == theirs[i].logit);
            cr_assert_leq(fabsf(ours[i].p - theirs[i].p), 1e-5f * theirs[i].p, "of %zu", count);
        }
    }
    llama_sampler_free(dist);
    llama_sampler_free(sampler);
}
#endif
