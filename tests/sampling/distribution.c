/* The mark does not distort: over keys, or over seeds, tokens follow the filtered softmax. */
#include "sampling/dispatch.h"
#include "schemes/gumbel/stream.h"
#include "support/backends.h"
#include "support/dice.h"

TestSuite(distribution, .fini = clean_up);

enum { WIDTH = 200, DRAWS = 60000 };

/* The upper tail of chi-square with an even number of degrees of freedom. */
static double chi_square_tail(double statistic, int degrees)
{
    double term = exp(-statistic / 2), tail = 0;
    for (int i = 1; i <= degrees / 2; i++) {
        tail += term;
        term *= statistic / 2 / i;
    }
    return tail;
}

/* Token `scattered(rank)` has probability in proportion to 1 / (rank + 1). */
static int32_t scattered(int32_t rank)
{
    return (rank * 77 + 5) % WIDTH;
}

/* The p-value of DRAWS draws against the first `kept` ranks. `bias` is added to one logit. */
static double fit(pm_sampling_params sampling, int32_t kept, bool marked, float bias)
{
    float logits[WIDTH];
    for (int32_t rank = 0; rank < WIDTH; rank++)
        logits[scattered(rank)] = -logf((float)rank + 1);
    logits[scattered(0)] += bias;

    const pm_mark base = {.context_width = 4};
    pm_plan plan = {.logits = logits, .vocab_size = WIDTH, .sampling = sampling};
    void *workspace = share(PM_BACKEND_AUTO, NULL, pm_draw_row_workspace(WIDTH));
    int32_t counts[WIDTH] = {0};
    dice d = {(uint64_t)kept};
    for (int32_t i = 0; i < DRAWS; i++) {
        pm_mark mark = base;
        mark.keys[0].limbs[0] = roll_bits(&d);
        plan.stream = marked ? pm_marked_stream(&mark, false, (int32_t[]){1, 2, 3, 4})
                             : pm_unmarked_stream(PM_PRF_V1, (uint64_t)i, 4);
        pm_drawn drawn;
        if (pm_draw_row(pm_backend_auto(), &plan, workspace, &drawn) == PM_ROW_OK)
            counts[drawn.token]++;
    }

    double total = 0, statistic = 0;
    int32_t seen = 0;
    for (int32_t rank = 0; rank < kept; rank++)
        total += pow(rank + 1, -1.0 / sampling.temperature);
    for (int32_t rank = 0; rank < kept; rank++) {
        const double expected = DRAWS * pow(rank + 1, -1.0 / sampling.temperature) / total;
        statistic += pow(counts[scattered(rank)] - expected, 2) / expected;
        seen += counts[scattered(rank)];
    }
    cr_assert_eq(seen, DRAWS, "a filtered token was drawn");
    cr_assert_eq(kept % 2, 1);
    return chi_square_tail(statistic, kept - 1);
}

static const struct {
    pm_sampling_params sampling;
    int32_t kept;
} mixes[] = {
    {{1.0f, 199, 1.0f, 0.0f, 1.0f, 0.0f, 0.0f}, 199},
    {{1.0f, 0, 0.9f, 0.0f, 1.0f, 0.0f, 0.0f}, 111},  /* H(110) < 0.9 H(200) <= H(111) */
    {{0.5f, 50, 0.93f, 0.0f, 1.0f, 0.0f, 0.0f}, 7},  /* of 1 / rank^2, 6 hold 91.8% and 7 93.03% */
    {{2.0f, 0, 1.0f, 0.199f, 1.0f, 0.0f, 0.0f}, 25}, /* 1 / sqrt(26) < 0.199 */
};

Test(distribution, marked_draws_follow_the_filtered_softmax_over_keys)
{
    for (size_t i = 0; i < PM_COUNT(mixes); i++)
        cr_assert_gt(fit(mixes[i].sampling, mixes[i].kept, true, 0.0f), 1e-4, "mix %zu", i);
}

Test(distribution, unmarked_draws_follow_the_filtered_softmax_over_seeds)
{
    for (size_t i = 0; i < PM_COUNT(mixes); i++)
        cr_assert_gt(fit(mixes[i].sampling, mixes[i].kept, false, 0.0f), 1e-4, "mix %zu", i);
}

Test(distribution, the_same_test_finds_a_planted_bias)
{
    cr_assert_lt(fit(mixes[0].sampling, mixes[0].kept, true, 0.15f), 1e-4);
    cr_assert_lt(fit(mixes[0].sampling, mixes[0].kept, false, 0.15f), 1e-4);
}
