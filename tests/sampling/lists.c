/* The draw from a list, on each instruction set, against the scalar draw from a row. */
#include "support/backends.h"
#include "support/dice.h"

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
    for (uint32_t trial = 0; trial < 2000; trial++) {
        const size_t count = random_list(&luck, choices, row);
        pm_plan plan = {.logits = row,
                        .logit_type = PM_FLOAT32,
                        .vocab_size = VOCAB_SIZE,
                        .sampling = pm_neutral_sampling(),
                        .stream = pm_unmarked_stream(version, 1, trial),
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
            cr_assert_eq(choices[chosen].token, expected.token, "trial %u", trial);
            cr_assert_eq(drawn.eighths, expected.eighths, "trial %u", trial);
            cr_assert(drawn.probability == expected.probability ||
                      expected.probability <= 0x1p-64f);
        }
    }
}
