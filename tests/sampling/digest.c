/*
 * Holds one machine's vector back end to the scalar reference and the float64 judge, and prints a
 * digest of the results, which must be the same on every machine. It needs nothing but libc and
 * libm, so that it can be cross-compiled.
 */
#include "sampling/list.h"
#include "sampling/scalar.h"
#include "sampling/tiled_draw.h"
#include "trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct result {
    pm_row_status status;
    pm_drawn drawn;
} result;

static const char *check_vector_backend(pm_plan plan, void *workspace, result want)
{
#ifdef __aarch64__
    for (int with_probability = 0; with_probability < 2; with_probability++) {
        result got = {0};
        plan.wants_probability = with_probability;
        got.status = pm_tiled_draw(pm_neon_passes(), &plan, workspace, &got.drawn);
        if (got.status != want.status || got.drawn.token != want.drawn.token ||
            got.drawn.eighths != want.drawn.eighths ||
            (with_probability && got.drawn.probability != want.drawn.probability))
            return "NEON differs from the scalar reference";
    }
#else
    (void)workspace;
#endif
    return trial_judge(&plan, want.status, want.drawn.token, want.drawn.probability);
}

#ifdef __aarch64__
/* The row as a list, last token first, with no filter. lists.c holds the scalar pass to the row. */
static const char *check_list_pass(pm_plan plan)
{
    enum { LONGEST = 1000 };
    static pm_choice lists[2][LONGEST];
    pm_list_pass *const passes[2] = {pm_scalar_list_pass, pm_neon_passes()->list_pass};
    const size_t count = (size_t)PM_MIN(plan.vocab_size, LONGEST);
    size_t chosen[2] = {0};
    plan.sampling.temperature = PM_MAX(plan.sampling.temperature, 1e-4f);
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++) {
            const int32_t token = plan.vocab_size - 1 - (int32_t)i;
            lists[side][i] =
                (pm_choice){token, pm_logit_at(plan.logits, plan.logit_type, token), 0};
        }
        pm_list_draw(passes[side], &plan, lists[side], count, &chosen[side], &(pm_drawn){0});
    }
    const bool agree =
        chosen[0] == chosen[1] && memcmp(lists[0], lists[1], count * sizeof(pm_choice)) == 0;
    return agree ? NULL : "NEON's draw from a list differs from the scalar one";
}
#endif

enum { WIDEST = 262144, PLAIN_ROWS = 1000, ROWS_A_VERSION = PLAIN_ROWS + 300 };

static trial *row_at(uint64_t index)
{
    const pm_prf_version version = index < ROWS_A_VERSION ? PM_PRF_V1 : PM_PRF_V2;
    const bool is_rigged = index % ROWS_A_VERSION >= PLAIN_ROWS;
    trial *row = trial_make(version, index, index % 20 == 0 && !is_rigged ? WIDEST : 5000);
    if (is_rigged)
        trial_rig(row);
    return row;
}

int main(void)
{
    void *workspace = malloc(PM_MAX(pm_scalar_workspace(WIDEST), pm_tiled_row_workspace(WIDEST)));
    const char *fault = workspace ? NULL : "out of memory";
    uint64_t digest = 0, seed = 0;
    for (; seed < 2 * ROWS_A_VERSION && !fault; seed++) {
        trial *row = row_at(seed);
        result want = {0};
        row->plan.wants_probability = true;
        row->plan.max_eighths = seed % 2 ? 256 : 0;
        want.status = pm_scalar_draw(&row->plan, workspace, &want.drawn);
        fault = check_vector_backend(row->plan, workspace, want);
#ifdef __aarch64__
        fault = fault ? fault : check_list_pass(row->plan);
#endif
        digest ^= (uint64_t)want.drawn.token << 32 ^ pm_float_bits(want.drawn.probability);
        digest = (digest + (uint64_t)want.drawn.eighths) * 0x100000001B3u;
        trial_free(row);
    }
    free(workspace);
    if (fault)
        fprintf(stderr, "seed %" PRIu64 ": %s\n", seed - 1, fault);
    else
        printf("%016" PRIx64 "\n", digest);
    return fault ? EXIT_FAILURE : EXIT_SUCCESS;
}
