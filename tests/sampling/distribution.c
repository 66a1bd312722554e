/* The mark does not distort: over keys, contexts or seeds, tokens follow the filtered softmax. */
#include "sampling/dispatch.h"
#include "schemes/gumbel/stream.h"
#include "support/backends.h"
#include "support/dice.h"
#include "trial.h"

TestSuite(distribution, .fini = clean_up);

enum { WIDTH = 200, DRAWS = 60000 };

static double chi_square_tail(double statistic, int degrees)
{
    const double half = statistic / 2;
    double tail = degrees % 2 ? erfc(sqrt(half)) : 0;
    for (int i = degrees % 2; i < degrees; i += 2)
        tail += exp(i / 2.0 * log(half) - half - lgamma(i / 2.0 + 1));
    return tail;
}

Test(distribution, the_chi_square_tail_has_its_tabled_values)
{
    cr_assert_float_eq(chi_square_tail(3.841, 1), 0.05, 1e-4);
    cr_assert_float_eq(chi_square_tail(20.515, 5), 0.001, 1e-6);
    cr_assert_float_eq(chi_square_tail(135.807, 100), 0.01, 1e-5);
}

/* What changes from draw to draw. Over seeds, the steps are unmarked. */
typedef enum source { KEYS, CONTEXTS, SEEDS, SOURCES } source;

static pm_stream stream_of(pm_prf_version version, source varied, int32_t draw, dice *d)
{
    if (varied == SEEDS)
        return pm_unmarked_stream(version, (uint64_t)draw, 4);
    pm_mark mark = {.version = version, .context_width = 4};
    for (size_t i = 0; i < (version == PM_PRF_V1 ? 1 : PM_COUNT(mark.keys[0].limbs)); i++)
        mark.keys[0].limbs[i] = varied == KEYS ? roll_bits(d) : 42;
    return pm_marked_stream(&mark, false, (int32_t[]){1, 2, 3, varied == KEYS ? 4 : draw});
}

/* `count` tokens from `first` on, whose weights are 1 / (rank + 1). The filters leave `kept`. */
typedef struct mix {
    int32_t first, count;
    pm_sampling_params sampling;
    int32_t kept;
} mix;

static int32_t token_at(const mix *row, int32_t rank)
{
    return row->first + (rank * 77 + 5) % row->count;
}

/* The p-value of DRAWS draws. `bias` is added to the first token's logit over the temperature. */
static double fit(pm_prf_version version, source varied, const mix *row, float bias)
{
    const double temperature = row->sampling.temperature;
    float logits[WIDTH];
    for (int32_t token = 0; token < WIDTH; token++)
        logits[token] = -INFINITY;
    for (int32_t rank = 0; rank < row->count; rank++)
        logits[token_at(row, rank)] = -logf((float)rank + 1);
    logits[token_at(row, 0)] += bias * row->sampling.temperature;

    pm_plan plan = {.logits = logits, .vocab_size = WIDTH, .sampling = row->sampling};
    void *workspace = share(PM_BACKEND_AUTO, NULL, pm_draw_row_workspace(WIDTH));
    const pm_backend backend = pm_backend_auto();
    int32_t counts[WIDTH] = {0};
    dice d = {(uint64_t)row->kept};
    for (int32_t i = 0; i < DRAWS; i++) {
        plan.stream = stream_of(version, varied, i, &d);
        pm_drawn drawn;
        if (pm_draw_row(backend, &plan, workspace, &drawn) == PM_ROW_OK)
            counts[drawn.token]++;
    }

    double total = 0, statistic = 0;
    int32_t seen = 0;
    for (int32_t rank = 0; rank < row->kept; rank++)
        total += pow(rank + 1, -1 / temperature);
    for (int32_t rank = 0; rank < row->kept; rank++) {
        const double expected = DRAWS * pow(rank + 1, -1 / temperature) / total;
        statistic += pow(counts[token_at(row, rank)] - expected, 2) / expected;
        seen += counts[token_at(row, rank)];
    }
    cr_assert_eq(seen, DRAWS, "a filtered token was drawn");
    return chi_square_tail(statistic, row->kept - 1);
}

static void expect_fit(pm_prf_version version, const mix *mixes, size_t count)
{
    for (source varied = 0; varied < SOURCES; varied++)
        for (size_t i = 0; i < count; i++)
            cr_assert_gt(fit(version, varied, &mixes[i], 0), 1e-4, "source %d, mix %zu", varied, i);
}

static const mix filtered[] = {
    {0, WIDTH, {1.0f, 199, 1.0f, 0.0f, 1.0f, 0.0f, 0.0f}, 199},
    /* H(110) < 0.9 H(200) <= H(111) */
    {0, WIDTH, {1.0f, 0, 0.9f, 0.0f, 1.0f, 0.0f, 0.0f}, 111},
    /* Of 1 / rank^2, 6 hold 91.8% and 7 93.03%. */
    {0, WIDTH, {0.5f, 50, 0.93f, 0.0f, 1.0f, 0.0f, 0.0f}, 7},
    /* 1 / sqrt(26) < 0.199 */
    {0, WIDTH, {2.0f, 0, 1.0f, 0.199f, 1.0f, 0.0f, 0.0f}, 25},
};

/* Version 2 ties the clocks of a tile to its leader's. That must not show. */
static const mix in_one_tile[] = {
    {64, 64, {1e6f, 0, 1.0f, 0.0f, 1.0f, 0.0f, 0.0f}, 64}, /* flat: the leader wins */
    {64, 64, {1.0f, 0, 1.0f, 0.0f, 1.0f, 0.0f, 0.0f}, 64},
    {0, 64, {0.5f, 0, 1.0f, 0.0f, 1.0f, 0.0f, 0.0f}, 64}, /* steep: the leader seldom wins */
    {196, 4, {1.0f, 0, 1.0f, 0.0f, 1.0f, 0.0f, 0.0f}, 4}, /* the row ends inside the tile */
};

TEST_EACH_VERSION(distribution, draws_follow_the_filtered_softmax)
{
    expect_fit(version, filtered, PM_COUNT(filtered));
}

Test(distribution, draws_within_a_tile_follow_the_softmax)
{
    expect_fit(PM_PRF_V2, in_one_tile, PM_COUNT(in_one_tile));
}

TEST_EACH_VERSION(distribution, the_same_test_finds_a_planted_bias)
{
    for (source varied = 0; varied < SOURCES; varied++)
        cr_assert_lt(fit(version, varied, &filtered[0], 0.15f), 1e-4, "source %d", varied);
}

Test(distribution, the_same_test_finds_a_bias_planted_within_a_tile)
{
    /* In the flat tile the favoured token has only a 64th of the draws, so it needs more. */
    static const float biases[PM_COUNT(in_one_tile)] = {0.35f, 0.15f, 0.15f, 0.06f};
    for (size_t i = 0; i < PM_COUNT(in_one_tile); i++)
        cr_assert_lt(fit(PM_PRF_V2, i % SOURCES, &in_one_tile[i], biases[i]), 1e-4, "mix %zu", i);
}

/* ---- Rare tokens ---- */

/* Draws from one token at logit 0 among 129,279 at -18. Gives the tail's surplus in sigmas. */
static double surplus_of_the_tail(pm_prf_version version, bool is_marked)
{
    enum { VOCAB_SIZE = 129280, LIKELY = 70001 };
    static float logits[VOCAB_SIZE];
    for (int32_t token = 0; token < VOCAB_SIZE; token++)
        logits[token] = token == LIKELY ? 0 : -18;

    const pm_config *config = plain_config(version);
    int32_t context[] = {1, 2, 3, 4}, token = LIKELY;
    uint64_t seed = 0;
    const pm_draw_args args = {.struct_size = sizeof args,
                               .rows = 1,
                               .logits = logits,
                               .vocab_size = VOCAB_SIZE,
                               .contexts = {.tokens = context},
                               .skip = &(uint8_t){!is_marked},
                               .seeds = &seed,
                               .positions = &(int32_t){4},
                               .tokens = &token};
    size_t size = 0;
    MUST(pm_draw_workspace(&args, &size, &error));
    void *workspace = share(PM_BACKEND_AUTO, NULL, size);

    const uint64_t draws = trials(40000);
    int32_t from_tail = 0;
    for (; seed < draws; seed++) {
        context[3] = (int32_t)seed;
        MUST(pm_draw(config, &args, workspace, size, NULL, &error));
        from_tail += token != LIKELY;
    }
    const double tail = (VOCAB_SIZE - 1) * exp(-18), due = (double)draws * tail / (1 + tail);
    cr_log_info("%d draws from the tail, where %.1f are due", from_tail, due);
    return (from_tail - due) / sqrt(due);
}

Test(distribution, marked_steps_of_version_2_draw_rare_tokens_at_their_rate)
{
    cr_assert_lt(fabs(surplus_of_the_tail(PM_PRF_V2, true)), 3);
}

Test(distribution, unmarked_steps_of_version_2_draw_rare_tokens_at_their_rate)
{
    cr_assert_lt(fabs(surplus_of_the_tail(PM_PRF_V2, false)), 3);
}

/* Its noise ends at 16.6. */
Test(distribution, the_same_test_finds_that_version_1_starves_them)
{
    cr_assert_lt(surplus_of_the_tail(PM_PRF_V1, false), -6);
}
