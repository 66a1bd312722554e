/* Today's adapter and the first release's, side by side through random sessions. */
#include "released.h"

#include "support/backends.h"
#include "support/dice.h"

#include <philomark/llama.h>

TestSuite(llama_as_released, .fini = clean_up);

enum { VOCAB_SIZE = 1500, FEW = 5 };

typedef struct pair {
    struct llama_sampler *then, *now;
    dice luck;
} pair;

static pair random_pair(uint64_t seed, const char *repeats)
{
    dice luck = {seed};
    const pm_config *config = config_of(
        "{key: 42, algorithm: %s, context_width: %d, opening_nats: %d, deduplicate_contexts: %s,"
        " deduplicate_contexts_max_history: %s}",
        one_in(&luck, 3) ? "dual_key_gumbel" : "gumbel", 1 + roll(&luck, 4), 5 * roll(&luck, 4),
        repeats, one_in(&luck, 2) ? "9" : "null");
    pm_request request = PM_REQUEST_INIT;
    request.seed = &seed;
    request.temperature = one_in(&luck, 2) ? 1 : (float)roll(&luck, 16) / 10;
    request.top_k = one_in(&luck, 6) ? 3 : 0;
    request.top_p = one_in(&luck, 6) ? 0.8f : 1;
    request.repetition_penalty = one_in(&luck, 6) ? 1.3f : 1;
    request.watermark = !one_in(&luck, 20);
    return (pair){released_sampler(config, VOCAB_SIZE, &request),
                  pm_llama_sampler_init(config, VOCAB_SIZE, &request, NULL), luck};
}

/* A few tokens hold most of the mass, so that contexts repeat. Equal logits test the ties. */
static llama_token choose(pair *both)
{
    static llama_token_data data[2][VOCAB_SIZE];
    static const float odd[] = {-INFINITY, -INFINITY, NAN, INFINITY, 0};
    dice *luck = &both->luck;
    const size_t count = 1 + (size_t)roll(luck, one_in(luck, 30) ? VOCAB_SIZE : FEW);
    for (size_t i = 0; i < count; i++) {
        const llama_token token = (llama_token)(count - 1 - i);
        const float logit = 3 * roll_fraction(luck) - (token < FEW ? 0.0f : 7.0f);
        const bool is_odd = one_in(luck, 40 * (int32_t)count);
        data[0][i] = data[1][i] =
            (llama_token_data){token, is_odd ? ROLL_ONE_OF(luck, odd) : logit, 0};
    }
    llama_token_data_array then = {data[0], count, -1, false}, now = {data[1], count, -1, false};
    llama_sampler_apply(both->then, &then);
    llama_sampler_apply(both->now, &now);
    cr_assert_eq(now.selected, then.selected);
    return now.data[now.selected].id;
}

static void accept_token(pair *both, llama_token token)
{
    llama_sampler_accept(both->then, token);
    llama_sampler_accept(both->now, token);
}

/* Only an answer's last token, over and over, is no longer a prompt. So this ends with another. */
static void accept_prompt(pair *both, int32_t length)
{
    while (length-- > 0)
        accept_token(both, roll(&both->luck, FEW));
    accept_token(both, 0);
    accept_token(both, 1);
}

static void answer(pair *both, int32_t length)
{
    while (length-- > 0) {
        if (one_in(&both->luck, 10))
            choose(both);
        const llama_token token = choose(both);
        accept_token(both, one_in(&both->luck, 20) ? roll(&both->luck, FEW) : token);
    }
}

/* Today's clone is exact. The released one began its opening again, so it is left out. */
static void go_on_from_clone(struct llama_sampler **sampler)
{
    struct llama_sampler *clone = llama_sampler_clone(*sampler);
    llama_sampler_free(*sampler);
    *sampler = clone;
}

static const char *const repeat_modes[] = {"single_turn", "all", "none"};

Test(llama_as_released, in_random_sessions)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        pair both = random_pair(seed, repeat_modes[seed % 3]);
        for (int turn = 0; turn < 8; turn++) {
            if (one_in(&both.luck, 2))
                accept_prompt(&both, roll(&both.luck, 20));
            answer(&both, roll(&both.luck, one_in(&both.luck, 10) ? 400 : 30));
            if (one_in(&both.luck, 4)) {
                go_on_from_clone(&both.now);
            } else if (one_in(&both.luck, 4)) {
                llama_sampler_reset(both.then);
                llama_sampler_reset(both.now);
            }
        }
        llama_sampler_free(both.then);
        llama_sampler_free(both.now);
    }
}

Test(llama_as_released, where_the_history_fills)
{
    static const int32_t room[] = {-5, 0, 2, 3, 10, 300, PM_LLAMA_HISTORY / 2 + 100};
    for (uint64_t seed = 0; seed < 21; seed++) {
        pair both = random_pair(seed, repeat_modes[seed % 3]);
        accept_prompt(&both, PM_LLAMA_HISTORY - room[seed % 7]);
        answer(&both, room[seed % 7] + 400);
        llama_sampler_free(both.then);
        llama_sampler_free(both.now);
    }
}
