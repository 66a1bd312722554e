/* The draw from a list, on each instruction set, against the draw from a row, and float64. */
#include "support/backends.h"
#include "support/dice.h"
#include "trial.h"

#include "sampling/dispatch.h"

TestSuite(lists, .fini = clean_up);

enum { VOCAB_SIZE = 700 };

static size_t random_list(dice *luck, pm_choice *choices, float *row)
{
    static const float odd[] = {-INFINITY, NAN, -FLT_MAX, -0.0f, 1e-42f};
    static const float spreads[] = {0, 1, 8, 200, 1e36f};
    const float spread = ROLL_ONE_OF(luck, spreads);
    const int32_t rarity = 1 + roll(luck, one_in(luck, 2) ? 8 : 300);
    size_t count = 0;
    for (int32_t i = 0; i < VOCAB_SIZE; i++) {
        const int32_t token = i * 263 % VOCAB_SIZE;
        row[token] = -INFINITY;
        if (!one_in(luck, rarity))
            continue;
        const float logit = one_in(luck, 9) ? ROLL_ONE_OF(luck, odd) : spread * roll_fraction(luck);
        choices[count++] = one_in(luck, 30) ? (pm_choice){-1, 1e38f, -1}
                                            : (pm_choice){token, row[token] = logit, -1};
    }
    return count;
}

TEST_EACH_VERSION(lists, each_back_end_draws_as_from_a_row)
{
    static const float temperatures[] = {1, 1, 0.7f, 1e-4f, 1e6f};
    static pm_choice choices[VOCAB_SIZE];
    static float row[VOCAB_SIZE];
    void *workspace = share(PM_BACKEND_AUTO, NULL, pm_draw_row_workspace(VOCAB_SIZE));
    dice luck = {1};
    for (uint32_t round = 0; round < 2000; round++) {
        const size_t count = random_list(&luck, choices, row);
        pm_plan plan = {.logits = row,
                        .logit_type = PM_FLOAT32,
                        .vocab_size = VOCAB_SIZE,
                        .sampling = pm_neutral_sampling(),
                        .stream = pm_unmarked_stream(version, 1, round),
                        .wants_probability = true,
                        .max_eighths = roll(&luck, 3) * 20};
        plan.sampling.temperature = ROLL_ONE_OF(&luck, temperatures);
        pm_drawn expected, drawn;
        const bool draws = pm_draw_row(PM_BACKEND_SCALAR, &plan, workspace, &expected) == PM_ROW_OK;

        FOR_EACH_BACKEND (backend) {
            size_t chosen;
            if (!pm_cpu_runs(backend))
                continue;
            cr_assert_eq(pm_draw_list(backend, &plan, choices, count, &chosen, &drawn), draws);
            if (!draws)
                continue;
            cr_assert_eq(choices[chosen].token, expected.token, "round %u", round);
            cr_assert_eq(drawn.eighths, expected.eighths, "round %u", round);
            cr_assert(drawn.probability == expected.probability ||
                      expected.probability <= 0x1p-64f);
        }
    }
}

/* Ids from all over the range, some of them neighbours, whose logits nearly cancel their noise. */
static void rig_list(dice *luck, const pm_plan *plan, pm_choice *choices, int32_t count)
{
    static const float jitters[] = {0, 1e-3f, 0.05f, 1};
    const float jitter = ROLL_ONE_OF(luck, jitters);
    const int32_t room = PM_MAX_VOCAB_SIZE / count;
    int32_t token = PM_MAX_VOCAB_SIZE;
    for (int32_t i = 0; i < count; i++) {
        token -= 1 + roll(luck, one_in(luck, 4) ? room : 3);
        const double level = jitter * roll_fraction(luck) - trial_noise(&plan->stream, token);
        const int32_t other = roll(luck, i + 1);
        choices[i] = choices[other];
        choices[other] = (pm_choice){token, (float)(level * plan->sampling.temperature), -1};
    }
}

static const char *judge_list(const pm_plan *plan, const pm_choice *choices, int32_t count,
                              size_t chosen)
{
    const double temperature = plan->sampling.temperature;
    const double sum =
        choices[chosen].logit / temperature + trial_noise(&plan->stream, choices[chosen].token);
    double total = 0;
    for (int32_t i = 0; i < count; i++)
        total += exp(choices[i].logit / temperature);
    for (int32_t i = 0; i < count; i++) {
        const double scaled = choices[i].logit / temperature;
        if (scaled + trial_noise(&plan->stream, choices[i].token) > sum + 1e-5)
            return "another token has a larger sum";
        if (!(fabs(choices[i].probability * total / exp(scaled) - 1) < 1e-5))
            return "a probability is wrong";
    }
    return NULL;
}

TEST_EACH_VERSION(lists, close_finishes_among_any_ids_follow_float64)
{
    static pm_choice choices[VOCAB_SIZE];
    for (uint64_t seed = 0; seed < trials(1000); seed++) {
        dice luck = {seed};
        const int32_t count = 1 + roll(&luck, one_in(&luck, 4) ? VOCAB_SIZE : 70);
        pm_plan plan = {.sampling = pm_neutral_sampling(),
                        .stream = pm_unmarked_stream(version, seed, 0)};
        plan.sampling.temperature = seed % 2 ? 1 : 0.1f + roll_fraction(&luck);
        rig_list(&luck, &plan, choices, count);

        size_t expected = 0;
        FOR_EACH_BACKEND (backend) {
            size_t chosen = 0;
            if (!pm_draw_list(backend, &plan, choices, (size_t)count, &chosen, &(pm_drawn){0}))
                cr_assert_fail("seed %llu: %s draws nothing", seed + 0ull,
                               pm_backend_name(backend));
            expected = backend == PM_BACKEND_SCALAR ? chosen : expected;
            const char *fault = chosen != expected ? "scalar draws another token"
                                                   : judge_list(&plan, choices, count, chosen);
            if (fault)
                cr_assert_fail("seed %llu, %s: %s", seed + 0ull, pm_backend_name(backend), fault);
        }
    }
}
