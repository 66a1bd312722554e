/* Mistakes that the host can see get a clear error, and never reach a kernel. */
#include "fixture.h"

TestSuite(cuda_errors, .init = set_up, .fini = tear_down);

static void expect_refusal(pm_status status, pm_status expected, const char *words)
{
    cr_expect_eq(status, expected, "got %s", pm_status_string(status));
    cr_expect(strstr(error.message, words), "\"%s\" lacks \"%s\"", error.message, words);
    cr_expect_eq(launches_since_last_asked(), 0);
}

Test(cuda_errors, missing_driver)
{
    emulator_set_driver(false);
    pm_sampler *other = NULL;
    expect_refusal(pm_backend_check(PM_BACKEND_CUDA, &error), PM_ERR_UNSUPPORTED, "driver");
    expect_refusal(pm_sampler_create(config, &options, &other, &error), PM_ERR_UNSUPPORTED,
                   "driver");
    expect_refusal(call_draw(), PM_ERR_UNSUPPORTED, "driver");
    cr_expect_null(other);
    emulator_set_driver(true);
}

Test(cuda_errors, card_without_code_in_the_build)
{
    cr_expect_eq(pm_backend_check(PM_BACKEND_CUDA, &error), PM_OK);
    emulator_allow_launches(0);
    expect_refusal(pm_backend_check(PM_BACKEND_CUDA, &error), PM_ERR_UNSUPPORTED, "too old");
    pm_sampler *other = NULL;
    expect_refusal(pm_sampler_create(config, &options, &other, &error), PM_ERR_UNSUPPORTED,
                   "too old");
}

/* Host memory stands in for what a graph will allocate: the runtime can place neither. */
Test(cuda_errors, memory_without_a_place_is_taken_in_a_capture)
{
    static float unknown[ROOM];
    cudaStream_t stream;
    cudaGraph_t graph;
    cr_assert_eq(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    pm_sampler_set_stream(sampler, stream);
    step.logits = unknown;
    expect_refusal(pm_sampler_step(sampler, &step, &error), PM_ERR_ARGUMENT, "host memory");
    cr_assert_eq(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    cr_expect_eq(pm_sampler_step(sampler, &step, &error), PM_OK);
    cr_assert_eq(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    cudaGraphDestroy(graph);
    cudaStreamDestroy(stream);
}

/* Moves one array of a call to the host, and back. */
#define EXPECT_HOST_POINTER_REFUSED(args, member, call)                                            \
    do {                                                                                           \
        static int64_t on_host[ROOM];                                                              \
        const void *kept = (args).member;                                                          \
        (args).member = (void *)on_host;                                                           \
        expect_refusal(call, PM_ERR_ARGUMENT, "`" #member "` is in host memory");                  \
        (args).member = (void *)kept;                                                              \
    } while (0)

Test(cuda_errors, host_pointer_in_a_stateless_call)
{
    EXPECT_HOST_POINTER_REFUSED(draw, logits, call_draw());
    EXPECT_HOST_POINTER_REFUSED(draw, tokens, call_draw());
    EXPECT_HOST_POINTER_REFUSED(draw, top_ps, call_draw());
    EXPECT_HOST_POINTER_REFUSED(draw, history.total_lengths, call_draw());
    draw.requests = mask.requests = draw.logits; /* zeros */
    EXPECT_HOST_POINTER_REFUSED(draw, offsets, call_draw());
    EXPECT_HOST_POINTER_REFUSED(mask, offsets, call_mask());
    EXPECT_HOST_POINTER_REFUSED(mask, history.tokens, call_mask());
    EXPECT_HOST_POINTER_REFUSED(mask, skip, call_mask());
    EXPECT_HOST_POINTER_REFUSED(draft, history.tokens, call_draft());
    EXPECT_HOST_POINTER_REFUSED(draft, counts, call_draft());
    static char on_host[WORKSPACE_SIZE];
    expect_refusal(pm_draw(config, &draw, on_host, sizeof on_host, NULL, &error), PM_ERR_ARGUMENT,
                   "`workspace` is in host memory");
}

Test(cuda_errors, host_pointer_in_a_sampler_call)
{
    EXPECT_HOST_POINTER_REFUSED(step, logits, pm_sampler_step(sampler, &step, &error));
    EXPECT_HOST_POINTER_REFUSED(step, slots, pm_sampler_step(sampler, &step, &error));
    EXPECT_HOST_POINTER_REFUSED(draft, drafts, pm_sampler_draft(sampler, &draft, &error));
}

Test(cuda_errors, misaligned_array)
{
    draw.logits = (const char *)draw.logits + 2;
    expect_refusal(call_draw(), PM_ERR_ARGUMENT, "`logits` is not aligned");
}

Test(cuda_errors, small_workspace)
{
    size_t size;
    pm_draw_args no_history = draw;
    no_history.history.stride = 0;
    cr_assert_eq(pm_draw_workspace(&no_history, &size, &error), PM_OK);
    expect_refusal(pm_draw(config, &draw, workspace, size - 1, NULL, &error), PM_ERR_ARGUMENT,
                   "workspace");
    cr_expect_eq(pm_draw(config, &draw, workspace, size, NULL, &error), PM_OK);
    launches_since_last_asked();

    draw.presence_penalties = draw.logits; /* zeros */
    cr_assert_eq(pm_draw_workspace(&draw, &size, &error), PM_OK);
    expect_refusal(pm_draw(config, &draw, workspace, size - 1, NULL, &error), PM_ERR_ARGUMENT,
                   "workspace");
    cr_assert_eq(pm_draft_workspace(&draft, &size, &error), PM_OK);
    expect_refusal(pm_draft(&draft, workspace, size - 1, NULL, &error), PM_ERR_ARGUMENT,
                   "workspace");
}

Test(cuda_errors, device_memory_exhausted)
{
    size_t size;
    pm_sampler *other = NULL;
    cr_assert_eq(pm_sampler_size(&options, &size, &error), PM_OK);
    emulator_set_free_memory(size - 1);
    expect_refusal(pm_sampler_create(config, &options, &other, &error), PM_ERR_MEMORY,
                   "could not reserve 1 MiB");
    cr_expect_null(other);

    emulator_set_free_memory(size);
    cr_expect_eq(pm_sampler_create(config, &options, &other, &error), PM_OK);
    pm_sampler_destroy(other);
}

Test(cuda_errors, check_names_the_row_once)
{
    cr_assert_eq(pm_sampler_release(sampler, 1, &error), PM_OK);
    cr_assert_eq(pm_sampler_step(sampler, &step, &error), PM_OK);
    cr_expect_eq(pm_sampler_check(sampler, &error), PM_ERR_ROW);
    cr_expect_str_eq(error.message, "row 1 (slot 1): the slot is not started");
    cr_expect_eq(pm_sampler_check(sampler, &error), PM_OK);
}
