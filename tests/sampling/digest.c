/*
 * Holds one machine's vector back end to the scalar reference, the float64 judge and version 2's
 * known draws, and prints a digest of the results, which must be the same on every machine. It
 * needs nothing but libc and libm, so that it can be cross-compiled.
 */
#include "known_draws.h"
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
    return trial_judge(&plan, want.status, want.drawn);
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

/* Draws the row on every back end of this program. `want` gets the scalar result. */
static const char *check_row(pm_plan plan, void *workspace, result *want)
{
    plan.wants_probability = true;
    *want = (result){0};
    want->status = pm_scalar_draw(&plan, workspace, &want->drawn);
    const char *fault = check_vector_backend(plan, workspace, *want);
#ifdef __aarch64__
    fault = fault ? fault : check_list_pass(plan);
#endif
    return fault;
}

static bool check_known_draws(void *workspace)
{
    pm_key key = known_key;
    pm_version2_prf()->absorb_key(&key);
    for (size_t i = 0; i < known_draw_count; i++) {
        const known_draw *known = &known_draws[i];
        const pm_plan plan = {.logits = known->logits,
                              .vocab_size = known->vocab_size,
                              .sampling = pm_neutral_sampling(),
                              .stream = pm_hashed_stream(&key, known->context, known->width)};
        result want;
        const char *fault = check_row(plan, workspace, &want);
        if (fault || want.drawn.token != known->token) {
            fprintf(stderr, "known draw %zu: %s\n", i, fault ? fault : "the token is wrong");
            return false;
        }
    }
    return true;
}

enum { WIDEST = 262144, PLAIN_ROWS = 1000, RIGGED_ROWS = 300 };

static bool digest_random_rows(pm_prf_version version, void *workspace, uint64_t *digest)
{
    for (uint64_t seed = 0; seed < PLAIN_ROWS + RIGGED_ROWS; seed++) {
        const bool is_rigged = seed >= PLAIN_ROWS;
        trial *row = trial_make(version, seed, seed % 20 == 0 && !is_rigged ? WIDEST : 5000);
        if (is_rigged)
            trial_rig(row);
        row->plan.max_eighths = seed % 2 ? 256 : 0;
        result want;
        const char *fault = check_row(row->plan, workspace, &want);
        trial_free(row);
        if (fault) {
            fprintf(stderr, "version %d, seed %" PRIu64 ": %s\n", version == PM_PRF_V1 ? 1 : 2,
                    seed, fault);
            return false;
        }
        *digest ^= (uint64_t)want.drawn.token << 32 ^ pm_float_bits(want.drawn.probability);
        *digest = (*digest + (uint64_t)want.drawn.eighths) * 0x100000001B3u;
    }
    return true;
}

int main(void)
{
    void *workspace = malloc(PM_MAX(pm_scalar_workspace(WIDEST), pm_tiled_row_workspace(WIDEST)));
    if (!workspace)
        abort();
    uint64_t digest = 0;
    const bool passes = check_known_draws(workspace) &&
                        digest_random_rows(PM_PRF_V1, workspace, &digest) &&
                        digest_random_rows(PM_PRF_V2, workspace, &digest);
    free(workspace);
    if (passes)
        printf("%016" PRIx64 "\n", digest);
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}
