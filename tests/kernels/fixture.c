#include "fixture.h"

enum { ROWS = 2, VOCAB_SIZE = 8 };

pm_error error;
pm_config *config;
pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
pm_sampler *sampler;
void *workspace;
pm_mask_args mask = PM_MASK_ARGS_INIT;
pm_draw_args draw = PM_DRAW_ARGS_INIT;
pm_draft_args draft = PM_DRAFT_ARGS_INIT;
pm_step_args step = PM_STEP_ARGS_INIT;

/* Each array is ROOM integers. Every input is zeros: equal logits, and empty pasts. */
static int32_t *zeros, *outputs;

static void *device_zeros(size_t size)
{
    void *memory;
    cr_assert_eq(cudaMalloc(&memory, size), cudaSuccess);
    cr_assert_eq(cudaMemset(memory, 0, size), cudaSuccess);
    return memory;
}

void set_up(void)
{
    static const char yaml[] = "{key: 42, opening_nats: 5}";
    cr_assert_eq(pm_config_parse(yaml, strlen(yaml), NULL, &config, &error), PM_OK);
    options.backend = mask.backend = draw.backend = draft.backend = PM_BACKEND_CUDA;
    options.vocab_size = draw.vocab_size = VOCAB_SIZE;
    options.max_batch = mask.rows = draw.rows = draft.rows = step.rows = ROWS;
    options.max_length = ROOM;
    cr_assert_eq(pm_sampler_create(config, &options, &sampler, &error), PM_OK);
    for (int32_t slot = 0; slot < ROWS; slot++)
        cr_assert_eq(pm_sampler_start(sampler, slot, NULL, &error), PM_OK);

    workspace = device_zeros(WORKSPACE_SIZE);
    zeros = device_zeros(ROOM * sizeof *zeros);
    outputs = device_zeros(3 * sizeof *outputs * ROOM);
    mask.history = draw.history = draft.history = (pm_history){zeros, 4, zeros, zeros, PM_INT32, 0};
    mask.context_width = 4;
    mask.skip = (uint8_t *)outputs;
    draw.logits = step.logits = zeros;
    draw.tokens = step.tokens = outputs;
    draft.max_ngram = draft.max_draft = 2;
    draft.drafts = outputs + ROOM;
    draft.counts = outputs + 2 * ROOM;
    launches_since_last_asked();
}

void tear_down(void)
{
    cudaFree(outputs);
    cudaFree(zeros);
    cudaFree(workspace);
    pm_sampler_destroy(sampler);
    pm_config_destroy(config);
}

pm_status call_mask(void)
{
    return pm_mask(&mask, workspace, WORKSPACE_SIZE, NULL, &error);
}

pm_status call_draw(void)
{
    return pm_draw(config, &draw, workspace, WORKSPACE_SIZE, NULL, &error);
}

pm_status call_draft(void)
{
    return pm_draft(&draft, workspace, WORKSPACE_SIZE, NULL, &error);
}

uint64_t launches_since_last_asked(void)
{
    static uint64_t counted;
    const uint64_t launches = emulator_launch_count() - counted;
    counted += launches;
    return launches;
}
