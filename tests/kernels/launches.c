/* The numbers of launches that docs/gpu.md gives, and what a call leaves behind. */
#include "fixture.h"
#include "prf/philox.h"

#include <math.h>
#include <stdlib.h>

TestSuite(cuda_launches, .init = set_up, .fini = tear_down);

static void expect_launches(pm_status status, uint64_t count)
{
    cr_expect_eq(status, PM_OK, "%s", error.message);
    cr_expect_eq(launches_since_last_asked(), count);
}

Test(cuda_launches, stateless_calls)
{
    expect_launches(call_mask(), 1);
    expect_launches(call_draw(), 3);
    draw.seeds = draw.logits; /* zeros */
    draw.openings = pm_test_device_alloc(sizeof(int16_t) * PM_MAX_OPENING * (size_t)draw.rows);
    expect_launches(call_draw(), 3);
    draw.offsets = draw.requests = draw.logits;
    expect_launches(call_draw(), 4);
    pm_test_device_free(draw.openings);
    expect_launches(call_draft(), 1);
    draft.budget = 4;
    expect_launches(call_draft(), 2);
}

Test(cuda_launches, sampler_calls)
{
    expect_launches(pm_sampler_step(sampler, &step, &error), 3);
    expect_launches(pm_sampler_draft(sampler, &draft, &error), 1);
    step.max_draft = draft.max_draft;
    step.drafts = draft.drafts;
    step.counts = draft.counts;
    expect_launches(pm_sampler_verify(sampler, &step, &error), 4);
}

Test(cuda_launches, no_stream_stays_in_the_workspace)
{
    cr_assert_eq(call_draw(), PM_OK);
    static uint32_t words[WORKSPACE_SIZE / 4];
    cr_assert_eq(cudaMemcpy(words, workspace, sizeof words, cudaMemcpyDeviceToHost), cudaSuccess);
    const pm_stream stream = pm_keyed_stream(KEY, (const int32_t[]){-1, -1, -1, -1}, 4);
    for (size_t i = 0; i < PM_COUNT(words); i++)
        cr_assert(words[i] != stream.key[0] && words[i] != stream.key[1]);
}

static bool holds_the_stream_after_a_zero(void)
{
    const pm_stream stream = pm_keyed_stream(KEY, (const int32_t[]){-1, -1, -1, 0}, 4);
    return emulator_memory_holds(stream.key[0]) || emulator_memory_holds(stream.key[1]);
}

Test(cuda_launches, no_stream_of_a_second_draw_stays_in_the_sampler)
{
    step.max_draft = draft.max_draft;
    step.drafts = draft.drafts; /* zeros */
    step.counts = draft.counts;
    cr_assert_eq(pm_sampler_verify(sampler, &step, &error), PM_OK);
    cr_assert(!holds_the_stream_after_a_zero());
}

static void expect_no_stream(void)
{
    cr_expect(!holds_the_stream_after_a_zero());
}

Test(cuda_launches, a_step_that_failed_halfway_is_wiped_with_its_sampler)
{
    step.max_draft = draft.max_draft;
    step.drafts = draft.drafts;
    step.counts = draft.counts;
    emulator_allow_launches(1);
    cr_assert_eq(pm_sampler_verify(sampler, &step, &error), PM_ERR_DEVICE);
    cr_assert(holds_the_stream_after_a_zero());
    emulator_before_free = expect_no_stream;
    pm_sampler_destroy(sampler);
    sampler = NULL;
}

/* A new id moves its neighbours' entries, and leaves their old counts. A rebuild would not. */
Test(cuda_launches, a_step_extends_the_last_tally)
{
    enum { COUNT = 12345 };
    static const int32_t zeros[COUNT], more[] = {1, 0};
    static const float only_token_2[] = {-INFINITY, -INFINITY, 0, -INFINITY};
    pm_sampler *own;
    pm_request request = PM_REQUEST_INIT;
    request.frequency_penalty = 0.5f;
    options.vocab_size = PM_COUNT(only_token_2);
    options.max_length = 2 * COUNT;
    step.rows = 1;
    step.logits =
        memcpy(pm_test_device_alloc(sizeof only_token_2), only_token_2, sizeof only_token_2);
    cr_assert_eq(pm_sampler_create(config, &options, &own, &error), PM_OK);
    cr_assert_eq(pm_sampler_start(own, 0, &request, &error), PM_OK);
    cr_assert_eq(pm_sampler_append(own, 0, zeros, COUNT, &error), PM_OK);
    cr_assert_eq(pm_sampler_step(own, &step, &error), PM_OK);
    cr_assert_eq(pm_sampler_append(own, 0, more, PM_COUNT(more), &error), PM_OK);
    cr_assert_eq(pm_sampler_step(own, &step, &error), PM_OK);
    cr_expect(emulator_memory_holds(COUNT) && emulator_memory_holds(COUNT + 1));
    pm_sampler_destroy(own);
    pm_test_device_free((void *)step.logits);
}

enum { SEEDS = 6 };

/* The rows' worth of logits that the first step of an answer reads, over several seeds. */
static double rows_read(const char *yaml, pm_request request, const float *logits, int32_t width)
{
    pm_config *own;
    pm_sampler *wide;
    options.vocab_size = width;
    cr_assert_eq(pm_config_parse(yaml, strlen(yaml), NULL, &own, &error), PM_OK);
    cr_assert_eq(pm_sampler_create(own, &options, &wide, &error), PM_OK);
    step.rows = 1;
    step.logits = logits;
    const uint64_t before = emulator_bytes_loaded;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        request.seed = &seed;
        cr_assert_eq(pm_sampler_start(wide, 0, &request, &error), PM_OK);
        cr_assert_eq((step.max_draft ? pm_sampler_verify : pm_sampler_step)(wide, &step, &error),
                     PM_OK);
    }
    pm_sampler_destroy(wide);
    pm_config_destroy(own);
    return (double)(emulator_bytes_loaded - before) / SEEDS / width / sizeof *logits;
}

enum { WIDTH = 1 << 16 };

/* A row of WIDTH logits that fall as `exponent` times the logarithm of a scattered rank. */
static float *zipf_row(float exponent)
{
    float *logits = pm_test_device_alloc(WIDTH * sizeof *logits);
    for (uint32_t rank = 0; rank < WIDTH; rank++)
        logits[rank * 40503 % WIDTH] = -exponent * logf((float)rank + 1);
    return logits;
}

Test(cuda_launches, a_small_top_k_reads_its_strips_once)
{
    enum { TOP_K = 50, STRIP = 128 };
    float *logits = zipf_row(1.5f);
    pm_request request = PM_REQUEST_INIT;
    request.top_k = TOP_K;
    request.top_p = 0.9f;
    const double rows = rows_read("{key: 42, opening_nats: 5}", request, logits, WIDTH);
    const double strips = (rows - 1) * WIDTH / STRIP;
    cr_expect(strips >= TOP_K && strips < 1.5 * TOP_K, "it read %.1f strips again", strips);
    pm_test_device_free(logits);
}

Test(cuda_launches, version_2_returns_to_few_strips)
{
    static const float exponents[] = {2.0f, 1.3f, 0.5f, 0.0f};
    cr_assert_eq(setenv("SECRET", "000102030405060708090a0b0c0d0e0f", 1), 0);
    for (size_t i = 0; i < PM_COUNT(exponents); i++) {
        float *logits = zipf_row(exponents[i]);
        const double rows =
            rows_read("{prf: blake2s-philox-v2, secret_env: SECRET, opening_nats: 0}",
                      (pm_request)PM_REQUEST_INIT, logits, WIDTH);
        cr_expect(rows > 1 && rows < 1.25, "at %.1f it read %.2f rows", exponents[i], rows);
        pm_test_device_free(logits);
    }
}

Test(cuda_launches, an_opening_does_not_read_its_row_again)
{
    static const struct {
        int32_t top_k;
        float top_p, min_p;
    } filters[] = {{0, 1, 0}, {0, 0.9f, 0}, {40, 0.95f, 0}, {0, 1, 0.05f}, {0, 0.9f, 0.05f}};
    float *logits = zipf_row(1.5f);

    for (size_t i = 0; i < PM_COUNT(filters); i++) {
        pm_request request = PM_REQUEST_INIT;
        request.watermark = 0; /* so that both samplers draw the same token */
        request.top_k = filters[i].top_k;
        request.top_p = filters[i].top_p;
        request.min_p = filters[i].min_p;
        const double without = rows_read("{key: 42, opening_nats: 0}", request, logits, WIDTH);
        const double with = rows_read("{key: 42, opening_nats: 5}", request, logits, WIDTH);
        cr_expect(without >= 1 && with - without < 0.25, "filter %zu: %.2f rows against %.2f", i,
                  with, without);
    }
    pm_test_device_free(logits);
}

/* The draft's position is drawn twice, and each draw has bounds of its own from the one scan. */
Test(cuda_launches, a_second_draw_does_not_read_its_row_again)
{
    float *row = zipf_row(1.5f), *logits = pm_test_device_alloc(2 * sizeof *row * WIDTH);
    memcpy(logits, row, sizeof *row * WIDTH);
    memcpy(logits + WIDTH, row, sizeof *row * WIDTH);
    step.max_draft = 1;
    step.drafts = draw.history.tokens; /* zeros */
    step.counts = draft.counts;
    const double rows =
        rows_read("{key: 42, opening_nats: 5}", (pm_request)PM_REQUEST_INIT, logits, WIDTH);
    cr_expect(rows > 2 && rows < 2.1, "it read %.2f rows", rows);
    pm_test_device_free(logits);
    pm_test_device_free(row);
}

/* The most of a row that one block reads, in the steps that rows_read takes. */
static double most_in_a_block(pm_request request, const float *logits, float *probabilities)
{
    step.probabilities = probabilities;
    emulator_most_bytes_in_a_block = 0;
    rows_read("{key: 42, opening_nats: 0}", request, logits, WIDTH);
    return (double)emulator_most_bytes_in_a_block / WIDTH / sizeof *logits;
}

Test(cuda_launches, probabilities_send_no_block_over_the_row)
{
    static const struct {
        float top_p, min_p;
    } filters[] = {{1, 0}, {0.9f, 0}, {1, 1e-9f}, {0.99f, 1e-9f}};
    float *logits = zipf_row(1.3f), *probabilities = pm_test_device_alloc(sizeof(float));
    for (size_t i = 0; i < PM_COUNT(filters); i++) {
        pm_request request = PM_REQUEST_INIT;
        request.top_p = filters[i].top_p;
        request.min_p = filters[i].min_p;
        const double without = most_in_a_block(request, logits, NULL);
        const double with = most_in_a_block(request, logits, probabilities);
        cr_expect(without > 0 && with <= fmax(without, 0.125), "filter %zu: %.2f against %.2f", i,
                  with, without);
    }
    pm_test_device_free(probabilities);
    pm_test_device_free(logits);
}

Test(cuda_launches, probabilities_of_wide_rows_add_three)
{
    float *logits = zipf_row(1.3f);
    step.probabilities = pm_test_device_alloc(sizeof(float));
    rows_read("{key: 42}", (pm_request)PM_REQUEST_INIT, logits, WIDTH);
    cr_expect_eq(launches_since_last_asked(), 1 + SEEDS * (1 + 3 + 3)); /* create, start and step */
    pm_test_device_free(step.probabilities);
    pm_test_device_free(logits);
}
