/* The numbers of launches that docs/gpu.md gives, and what a call leaves behind. */
#include "core/philox.h"
#include "fixture.h"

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
