/* The opening under the llama_sampler. It is built with today's header and the released one. */
#include "support/backends.h"

#include <philomark/llama.h>

TestSuite(llama_opening, .fini = clean_up);

/* The answers are shorter than the cap, so an opening that never ended would leave no mark. */
enum { CHOICES = 8, LENGTH = 100, VOCAB_SIZE = CHOICES * LENGTH };

static const pm_config *new_config(void)
{
    return config_of("{key: 42, opening_nats: 5}");
}

/* Chooses among equal tokens that are this position's own. It applies twice, as for a grammar. */
static llama_token next(struct llama_sampler *sampler, int32_t position)
{
    llama_token_data data[CHOICES];
    for (int32_t i = 0; i < CHOICES; i++)
        data[i] = (llama_token_data){CHOICES * position + i, 0.0f, 0.0f};
    llama_token_data_array candidates = {data, CHOICES, -1, false};
    llama_sampler_apply(sampler, &candidates);
    llama_sampler_apply(sampler, &candidates);
    llama_sampler_accept(sampler, data[candidates.selected].id);
    return data[candidates.selected].id;
}

static struct llama_sampler *marker(uint64_t seed)
{
    pm_request request = PM_REQUEST_INIT;
    request.seed = &seed;
    struct llama_sampler *sampler = pm_llama_sampler_init(new_config(), VOCAB_SIZE, &request, NULL);
    cr_assert_not_null(sampler);
    llama_sampler_accept(sampler, 7);
    return sampler;
}

static void expect_marked(const int32_t *tokens, size_t count)
{
    pm_detector *detector = NULL;
    pm_score score = PM_SCORE_INIT;
    MUST(pm_detector_create(new_config(), &detector, &error));
    MUST(pm_detector_score(detector, tokens, count, &score, &error));
    cr_assert_lt(score.log10_p, -15);
    pm_detector_destroy(detector);
}

Test(llama_opening, answers_vary_and_are_marked)
{
    enum { ANSWERS = 6 };
    int32_t answers[ANSWERS][LENGTH];
    for (int answer = 0; answer < ANSWERS; answer++) {
        struct llama_sampler *sampler = marker((uint64_t)answer << 32);
        for (int32_t i = 0; i < LENGTH; i++)
            answers[answer][i] = next(sampler, i);
        llama_sampler_free(sampler);
        expect_marked(answers[answer], LENGTH);
        if (answer > 0)
            cr_assert_arr_neq(answers[answer], answers[0], sizeof answers[0]);
    }
}

Test(llama_opening, a_clone_is_marked_too)
{
    struct llama_sampler *sampler = marker(1);
    int32_t tokens[LENGTH];
    for (int32_t i = 0; i < 2; i++)
        tokens[i] = next(sampler, i);
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    for (int32_t i = 2; i < LENGTH; i++) {
        tokens[i] = next(clone, i);
#ifndef PM_LLAMA_IS_RELEASED /* whose clone gathers its opening anew */
        cr_assert_eq(next(sampler, i), tokens[i]);
#endif
    }
    expect_marked(tokens, LENGTH);
    llama_sampler_free(clone);
    llama_sampler_free(sampler);
}

Test(llama_opening, clones_of_a_sampler_with_no_seed_differ)
{
    struct llama_sampler *sampler = pm_llama_sampler_init(new_config(), VOCAB_SIZE, NULL, NULL);
    next(sampler, 0);
    bool differ = false;
    for (int32_t round = 0, first = -1; round < 40; round++) {
        struct llama_sampler *clone = llama_sampler_clone(sampler);
        const llama_token token = next(clone, 1);
        first = round == 0 ? token : first;
        differ |= token != first;
        llama_sampler_free(clone);
    }
    cr_assert(differ);
    llama_sampler_free(sampler);
}

#ifndef PM_LLAMA_IS_RELEASED
Test(llama_opening, an_answer_that_goes_on_from_clone_to_clone_is_marked)
{
    struct llama_sampler *sampler = marker(1);
    int32_t tokens[LENGTH];
    for (int32_t i = 0; i < LENGTH; i++) {
        struct llama_sampler *clone = llama_sampler_clone(sampler);
        llama_sampler_free(sampler);
        tokens[i] = next(sampler = clone, i);
    }
    expect_marked(tokens, LENGTH);
    llama_sampler_free(sampler);
}
#endif
