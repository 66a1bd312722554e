/* The sampler of the preloaded library and of the Python package, against the real libllama. */
#define _GNU_SOURCE /* For RTLD_DEFAULT. */
#include "support/backends.h"

#include "llama/marker.h"

#include <dlfcn.h>
#include <llama.h>
#include <math.h>

TestSuite(llama_marker, .fini = clean_up);

#define SAME_PLACE(ours, member, theirs, their_member)                                             \
    _Static_assert(offsetof(ours, member) == offsetof(theirs, their_member), #member " has moved")

SAME_PLACE(pm_llama_candidates, size, llama_token_data_array, size);
SAME_PLACE(pm_llama_candidates, selected, llama_token_data_array, selected);
SAME_PLACE(pm_llama_candidates, sorted, llama_token_data_array, sorted);
SAME_PLACE(pm_llama_sampler, state, struct llama_sampler, ctx);
SAME_PLACE(pm_llama_methods, accept, struct llama_sampler_i, accept);
SAME_PLACE(pm_llama_methods, apply, struct llama_sampler_i, apply);
SAME_PLACE(pm_llama_methods, reset, struct llama_sampler_i, reset);
SAME_PLACE(pm_llama_methods, clone, struct llama_sampler_i, clone);
SAME_PLACE(pm_llama_methods, free, struct llama_sampler_i, free);
_Static_assert(sizeof(pm_llama_methods) >= sizeof(struct llama_sampler_i), "too little padding");
_Static_assert(PM_LLAMA_RANDOM_SEED == LLAMA_DEFAULT_SEED, "the default seed has changed");

enum { WIDTH = 12, STEPS = 5 };

static int warnings;

static void count_warning(const char *message)
{
    cr_assert_not_null(strstr(message, "unmarked"));
    warnings++;
}

static struct llama_sampler *marker_of(pm_llama_draw draw)
{
    pm_llama_host host = {.warn = count_warning};
    pm_llama_sampler *sampler = NULL;
    cr_assert(pm_llama_library_find(RTLD_DEFAULT, &host.library));
    MUST(pm_llama_marker_create(config_of("key: 42"), &host, &draw, &sampler, &error));
    return (struct llama_sampler *)sampler;
}

typedef struct step {
    llama_token token;
    float probabilities[WIDTH]; /* by id */
} step;

static step apply_at(struct llama_sampler *sampler, int position)
{
    llama_token_data data[WIDTH];
    for (int32_t id = 0; id < WIDTH; id++)
        data[id] = (llama_token_data){id, -1.6f * logf(1.0f + (float)((id + position) % WIDTH)), 0};
    llama_token_data_array candidates = {data, WIDTH, -1, false};
    llama_sampler_apply(sampler, &candidates);
    step found = {data[candidates.selected].id, {0}};
    for (size_t i = 0; i < candidates.size; i++)
        found.probabilities[data[i].id] = data[i].p;
    return found;
}

static struct llama_sampler *original_of(const pm_llama_draw *draw, uint32_t seed)
{
    if (draw->kind == PM_LLAMA_MIROSTAT)
        return llama_sampler_init_mirostat(draw->vocab_size, seed, draw->target, draw->rate,
                                           draw->m);
    if (draw->kind == PM_LLAMA_MIROSTAT_V2)
        return llama_sampler_init_mirostat_v2(seed, draw->target, draw->rate);
    return llama_sampler_init_adaptive_p(draw->target, draw->rate, seed);
}

/* Whether the original draws all our tokens. For as long as it does, it must offer what we did. */
static bool follows(struct llama_sampler *original, const step *ours)
{
    for (int position = 0; position < STEPS; position++) {
        const step theirs = apply_at(original, position);
        for (int id = 0; id < WIDTH; id++)
            cr_assert_float_eq(ours[position].probabilities[id], theirs.probabilities[id], 1e-4,
                               "at %d", position);
        if (theirs.token != ours[position].token)
            return false;
        llama_sampler_accept(original, theirs.token);
    }
    return true;
}

Test(llama_marker, mirostat_and_adaptive_p_learn_from_our_tokens_as_from_their_own)
{
    static const pm_llama_draw draws[] = {{PM_LLAMA_MIROSTAT, 0, 1.2f, 0.6f, WIDTH, 6},
                                          {PM_LLAMA_MIROSTAT_V2, 0, 1.8f, 0.7f, 0, 0},
                                          {PM_LLAMA_ADAPTIVE_P, 0, 0.35f, 0.5f, 0, 0}};
    for (uint32_t trial = 0; trial < 12; trial++) {
        pm_llama_draw draw = draws[trial % 3];
        draw.seed = trial;
        struct llama_sampler *sampler = marker_of(draw);
        llama_sampler_accept(sampler, apply_at(sampler, 0).token);
        llama_sampler_reset(sampler);
        step ours[STEPS];
        for (int position = 0; position < STEPS; position++) {
            ours[position] = apply_at(sampler, position);
            struct llama_sampler *clone = llama_sampler_clone(sampler);
            llama_sampler_free(sampler);
            llama_sampler_accept(sampler = clone, ours[position].token);
        }
        llama_sampler_free(sampler);

        bool followed = false;
        for (uint32_t seed = 0; !followed; seed++) {
            cr_assert_lt(seed, 1000000);
            struct llama_sampler *original = original_of(&draw, seed);
            followed = follows(original, ours);
            llama_sampler_free(original);
        }
    }
}

Test(llama_marker, a_clone_draws_the_same_tokens_even_with_a_random_seed)
{
    struct llama_sampler *sampler = marker_of((pm_llama_draw){.seed = PM_LLAMA_RANDOM_SEED});
    llama_sampler_accept(sampler, apply_at(sampler, 0).token);
    struct llama_sampler *clone = llama_sampler_clone(sampler);
    cr_assert_eq(clone->iface, sampler->iface);
    for (int position = 1; position < 200; position++) {
        const llama_token token = apply_at(sampler, 0).token;
        cr_assert_eq(apply_at(clone, 0).token, token);
        llama_sampler_accept(sampler, token);
        llama_sampler_accept(clone, token);
    }
    llama_sampler_free(clone);
    llama_sampler_free(sampler);
}

Test(llama_marker, each_answer_with_no_choice_gets_a_warning)
{
    struct llama_sampler *free_to_choose = marker_of((pm_llama_draw){.seed = 1});
    struct llama_sampler *narrow = marker_of((pm_llama_draw){.kind = PM_LLAMA_MIROSTAT_V2});
    for (int answers = 0; answers < 2; answers++) {
        for (int length = 1; length <= 200; length++) {
            llama_sampler_accept(free_to_choose, apply_at(free_to_choose, length).token);
            llama_sampler_accept(narrow, apply_at(narrow, length).token);
            cr_assert_eq(warnings, answers + (length >= 64));
        }
        llama_sampler_reset(narrow);
    }
    llama_sampler_free(narrow);
    llama_sampler_free(free_to_choose);
}

Test(llama_marker, a_program_that_overrules_it_gets_a_warning_but_a_drafter_does_not)
{
    struct llama_sampler *sampler = marker_of((pm_llama_draw){.seed = 1});
    for (int has_prompt = 0; has_prompt < 2; has_prompt++) {
        llama_sampler_reset(sampler);
        if (has_prompt)
            llama_sampler_accept(sampler, 3);
        for (int position = 0; position < 30; position++)
            llama_sampler_accept(sampler, apply_at(sampler, position).token + 1);
        cr_assert_eq(warnings, has_prompt);
    }
    llama_sampler_free(sampler);
}
