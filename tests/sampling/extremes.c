/*
 * Where the float64 judge has no say, the CPU back ends must still agree: at the ends of float32,
 * on rows built to leave their bounds no slack, and for hosts that have changed how floats round.
 */
#include "sampling/dispatch.h"
#include "support/backends.h"
#include "support/dice.h"
#include "trial.h"

#include <fenv.h>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

TestSuite(extremes, .fini = clean_up);

enum { WIDEST = 12000 };

typedef struct result {
    pm_row_status status;
    pm_drawn drawn;
} result;

static float any_float(dice *d)
{
    return pm_bits_float((uint32_t)roll_bits(d));
}

/* Any finite float from 0 to `most`, every exponent being as likely as another. */
static float any_up_to(dice *d, float most)
{
    return pm_bits_float((uint32_t)roll(d, (int32_t)pm_float_bits(most) + 1));
}

static void stretch_row(dice *d, trial *row)
{
    static const float factors[] = {1e-44f, 1e-39f, 1e-30f, 1e6f, 1e29f, 1e33f, 1e37f};
    const float factor = ROLL_ONE_OF(d, factors);
    const int32_t wild = one_in(d, 4) ? 1 + roll(d, 100) : INT32_MAX;
    float *logits = (float *)((char *)row->block + row->misalignment);
    for (int32_t token = 0; token < row->plan.vocab_size; token++)
        logits[token] = one_in(d, wild) ? any_float(d) : logits[token] * factor;
}

static trial *extreme_trial(pm_prf_version version, uint64_t seed)
{
    dice d = {~seed};
    trial *row = trial_make(version, seed, WIDEST);
    if (pm_logit_size(row->plan.logit_type) == sizeof(float))
        stretch_row(&d, row);

    pm_sampling_params *sampling = &row->plan.sampling;
    if (one_in(&d, 3))
        sampling->temperature = 1e-5f + any_up_to(&d, 1e30f);
    if (one_in(&d, 8))
        sampling->top_p = any_up_to(&d, 1);
    if (one_in(&d, 8))
        sampling->min_p = any_up_to(&d, 1);
    if (one_in(&d, 8))
        sampling->repetition_penalty = FLT_MIN + any_up_to(&d, FLT_MAX);
    if (one_in(&d, 8))
        sampling->frequency_penalty = copysignf(any_up_to(&d, FLT_MAX), any_float(&d));
    return row;
}

static result draw_on(pm_backend backend, pm_plan plan, void *workspace, bool with_probability,
                      int32_t max_eighths)
{
    result out = {0};
    plan.wants_probability = with_probability;
    plan.max_eighths = max_eighths;
    out.status = pm_draw_row(backend, &plan, workspace, &out.drawn);
    return out;
}

static void *workspace_for(int32_t vocab_size)
{
    return share(PM_BACKEND_AUTO, NULL, pm_draw_row_workspace(vocab_size));
}

/* The reference draws as usual, and then every back end draws after `change_mode`. */
static void expect_agreement(const pm_plan *plan, void *workspace, void (*change_mode)(void),
                             uint64_t seed)
{
    const int32_t most = seed % 4 ? 256 : 1 + (int32_t)(seed % 41);
    const result want = draw_on(PM_BACKEND_SCALAR, *plan, workspace, true, most);
    cr_assert(want.drawn.token >= 0 && want.drawn.token < plan->vocab_size);
    for (pm_backend backend = change_mode ? PM_BACKEND_SCALAR : next_backend(PM_BACKEND_SCALAR);
         backend != PM_BACKEND_AUTO; backend = next_backend(backend)) {
        for (int asked = 0; asked < 4; asked++) {
            const bool with_probability = asked & 1, with_eighths = asked & 2;
            if (change_mode)
                change_mode();
            const result got =
                draw_on(backend, *plan, workspace, with_probability, with_eighths ? most : 0);
            fesetenv(FE_DFL_ENV);
            if (got.status != want.status || got.drawn.token != want.drawn.token ||
                got.drawn.probability != (with_probability ? want.drawn.probability : 0) ||
                got.drawn.eighths != (with_eighths ? want.drawn.eighths : 0))
                cr_assert_fail("seed %llu: %s gives %d at %a, %d eighths; scalar %d at %a, %d",
                               seed + 0ull, pm_backend_name(backend), got.drawn.token,
                               got.drawn.probability, got.drawn.eighths, want.drawn.token,
                               want.drawn.probability, want.drawn.eighths);
        }
    }
}

static void try_rows(pm_prf_version version, uint64_t count, void (*change_mode)(void))
{
    void *workspace = workspace_for(WIDEST);
    for (uint64_t seed = 0; seed < trials(count); seed++) {
        trial *row = extreme_trial(version, seed);
        expect_agreement(&row->plan, workspace, change_mode, seed);
        trial_free(row);
    }
}

TEST_EACH_VERSION(extremes, rows_and_settings_of_any_size_agree)
{
    try_rows(version, 2000, NULL);
}

/* Bounds settle most eighths. Many rows show that they never settle one wrongly. */
TEST_EACH_VERSION(extremes, the_eighths_of_ordinary_rows_agree)
{
    void *workspace = workspace_for(WIDEST);
    for (uint64_t seed = 0; seed < trials(2000); seed++) {
        trial *row = trial_make(version, seed, WIDEST);
        expect_agreement(&row->plan, workspace, NULL, seed);
        trial_free(row);
    }
}

TEST_EACH_VERSION(extremes, rows_that_cancel_their_noise_agree)
{
    void *workspace = workspace_for(WIDEST);
    for (uint64_t seed = 0; seed < trials(1000); seed++) {
        trial *row = trial_make(version, seed, WIDEST);
        if (seed % 2)
            row->plan.sampling = pm_neutral_sampling();
        trial_rig(row);
        expect_agreement(&row->plan, workspace, NULL, seed);
        trial_free(row);
    }
}

/* Every sum is +inf, so the lowest id wins: each time the least likely token that is left. */
TEST_EACH_VERSION(extremes, a_nucleus_that_winners_keep_missing_agrees)
{
    static float logits[WIDEST];
    for (int32_t token = 0; token < WIDEST; token++)
        logits[token] = 2e38f + (float)token * 1e33f;
    pm_plan plan = {.logits = logits, .vocab_size = WIDEST, .sampling = pm_neutral_sampling()};
    plan.sampling.temperature = 0.5f;
    plan.sampling.top_p = 0.9f;
    plan.sampling.top_k = WIDEST - 1;
    plan.stream = pm_unmarked_stream(version, 0, 0);
    expect_agreement(&plan, workspace_for(WIDEST), NULL, 0);
}

/* A token of the row with at least `noise`, or -1. The ceilings only speed up the search. */
static int32_t token_with_noise(const pm_stream *stream, float noise)
{
    const bool is_tiled = stream->version == PM_PRF_V2;
    for (int32_t first = 0; first < WIDEST; first += is_tiled ? PM_TILE : 1) {
        const uint32_t word =
            is_tiled ? pm_tile_word(stream, first / PM_TILE) : pm_stream_word(stream, first);
        const int32_t token = is_tiled ? first + (int32_t)(word % PM_TILE) : first;
        const float ceiling = is_tiled ? pm_tile_ceiling(word) : pm_noise_ceiling(word);
        if (ceiling >= noise && token < WIDEST && pm_token_noise(stream, token) >= noise)
            return token;
    }
    return -1;
}

/* The first stream that gives some token of a row at least `noise`. It moves `*seed` past it. */
static pm_stream stream_with_noise(pm_prf_version version, float noise, uint64_t *seed,
                                   int32_t *token)
{
    for (;;) {
        const pm_stream stream = pm_unmarked_stream(version, (*seed)++, 0);
        *token = token_with_noise(&stream, noise);
        if (*token >= 0)
            return stream;
    }
}

/* A token with great noise, far below the first by rank, ties with it or misses by a hair. */
TEST_EACH_VERSION(extremes, close_finishes_agree)
{
    static const float offsets[] = {0, -40, 3000, 1e6f, 1e8f, -1e8f};
    static const float temperatures[] = {1, 0.7f, 1e-3f, 37};
    static float logits[WIDEST];
    void *workspace = workspace_for(WIDEST);
    pm_plan plan = {.logits = logits, .vocab_size = WIDEST, .sampling = pm_neutral_sampling()};
    dice d = {1};
    uint64_t seed = 0;
    for (int noise = 2; noise <= (int)(version == PM_PRF_V1 ? PM_MAX_NOISE : PM_MAX_CLOCK_NOISE);
         noise++) {
        int32_t rival;
        plan.stream = stream_with_noise(version, (float)noise, &seed, &rival);
        for (uint64_t i = 0; i < trials(60); i++) {
            const int32_t favorite = (rival + 1 + roll(&d, WIDEST - 1)) % WIDEST;
            const float lead =
                pm_token_noise(&plan.stream, rival) - pm_token_noise(&plan.stream, favorite);
            plan.sampling.temperature = ROLL_ONE_OF(&d, temperatures);
            for (int32_t token = 0; token < WIDEST; token++)
                logits[token] = -INFINITY;
            logits[favorite] = ROLL_ONE_OF(&d, offsets) * (1 + roll_fraction(&d));
            const float tie = logits[favorite] - lead * plan.sampling.temperature;
            logits[rival] = pm_from_ordered(pm_ordered(tie) + (uint32_t)roll(&d, 3) - 1);
            expect_agreement(&plan, workspace, NULL, i);
        }
    }
}

/*
 * A few tokens above two plateaus. Whole tiles of equal logits make the bound on unread tiles
 * exact, and the rough weights all err the same way. top_p falls on the very edge of the winner.
 */
TEST_EACH_VERSION(extremes, the_edge_of_a_nucleus_above_plateaus_agrees)
{
    static float logits[WIDEST];
    void *workspace = workspace_for(WIDEST);
    for (uint64_t seed = 0; seed < trials(300); seed++) {
        dice d = {seed};
        const float upper = -9 * roll_fraction(&d), lower = upper - 4 * roll_fraction(&d);
        const int32_t tiles = 64 + roll(&d, 16), step = tiles * 64 + roll(&d, 2) * roll(&d, 6000);
        for (int32_t token = 0; token < WIDEST; token++)
            logits[token] = token < tiles * 64 && token % 64 == 0 ? -roll_fraction(&d) / 100
                            : token < step                        ? upper
                                                                  : lower;
        pm_plan plan = {.logits = logits,
                        .vocab_size = WIDEST,
                        .sampling = pm_neutral_sampling(),
                        .stream = pm_unmarked_stream(version, seed, 0)};
        const int32_t winner = draw_on(pm_backend_auto(), plan, workspace, false, 0).drawn.token;
        logits[winner] += seed % 2 ? 1e-3f : 0; /* to the front of its plateau */
        double before = 0, total = 0;
        for (int32_t token = 0; token < WIDEST; token++) {
            const double weight = expf(logits[token]);
            total += weight;
            before +=
                pm_rank_of(logits[token], token) > pm_rank_of(logits[winner], winner) ? weight : 0;
        }
        for (int side = -1; side <= 1; side += 2) {
            plan.sampling.top_p = (float)fmin(before / total * (1 + side * 1e-5), 1);
            expect_agreement(&plan, workspace, NULL, seed);
        }
    }
}

/* No token of the plateau counts for much, but together they can outweigh the one above it. */
TEST_EACH_VERSION(extremes, the_eighths_of_one_token_above_a_plateau_agree)
{
    static float logits[WIDEST];
    void *workspace = workspace_for(WIDEST);
    for (uint64_t seed = 0; seed < trials(100); seed++) {
        dice d = {seed};
        const float plateau = -7 - 6 * roll_fraction(&d);
        for (int32_t token = 0; token < WIDEST; token++)
            logits[token] = plateau;
        logits[roll(&d, WIDEST)] = 0;
        const pm_plan plan = {.logits = logits,
                              .vocab_size = WIDEST,
                              .sampling = pm_neutral_sampling(),
                              .stream = pm_unmarked_stream(version, seed, 0)};
        expect_agreement(&plan, workspace, NULL, seed);
    }
}

static void round_upward(void)
{
    fesetround(FE_UPWARD);
}

TEST_EACH_VERSION(extremes, the_host_s_rounding_changes_nothing_and_is_kept)
{
    try_rows(version, 200, round_upward);

    const pm_plan plan = {
        .logits = (float[]){1, 2}, .vocab_size = 2, .sampling = pm_neutral_sampling()};
    volatile float one = 1.0f;
    round_upward();
    draw_on(pm_backend_auto(), plan, workspace_for(2), true, 0);
    cr_assert_gt(one + FLT_MIN, 1.0f);
}

#ifdef __x86_64__

static void flush_results(void)
{
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
}

/* As linking with -ffast-math does, and torch.set_flush_denormal. */
static void flush_inputs_too(void)
{
    flush_results();
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
}

TEST_EACH_VERSION(extremes, flushing_subnormals_changes_nothing)
{
    try_rows(version, 200, flush_results);
    try_rows(version, 200, flush_inputs_too);
}

/* Such a host takes them for 0 when it checks their range. */
Test(extremes, subnormal_settings_below_zero_draw_as_zero_does)
{
    pm_plan plan = {.logits = (float[]){0, 50}, .vocab_size = 2};
    void *workspace = workspace_for(2);
    FOR_EACH_BACKEND (backend)
        for (int i = 0; i < 2; i++) {
            plan.sampling = pm_neutral_sampling();
            *(i == 0 ? &plan.sampling.top_p : &plan.sampling.min_p) = -FLT_TRUE_MIN;
            cr_assert_eq(draw_on(backend, plan, workspace, true, 0).drawn.token, 1);
        }
}

#endif
