/*
 * Holds one machine's vector back end to the scalar reference and the float64 judge, and prints a
 * digest of the results, which must be the same on every machine. It needs nothing but libc and
 * libm, so that it can be cross-compiled.
 */
#include "sampling/scalar.h"
#include "sampling/strategy.h"
#include "trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct result {
    pm_row_status status;
    int32_t token;
    float probability;
} result;

static const char *check_vector_backend(const pm_plan *plan, void *workspace, result want)
{
#ifdef __aarch64__
    result plain = {0}, full = {0};
    plain.status = pm_tiled_draw(pm_neon_passes(), plan, workspace, &plain.token, NULL);
    full.status = pm_tiled_draw(pm_neon_passes(), plan, workspace, &full.token, &full.probability);
    if (plain.status != want.status || plain.token != want.token || full.status != want.status ||
        full.token != want.token || full.probability != want.probability)
        return "NEON differs from the scalar reference";
#else
    (void)workspace;
#endif
    return trial_judge(plan, want.status, want.token, want.probability);
}

int main(void)
{
    enum { WIDEST = 262144 };
    void *workspace = malloc(PM_MAX(pm_scalar_workspace(WIDEST), pm_row_workspace(WIDEST)));
    const char *fault = workspace ? NULL : "out of memory";
    uint64_t digest = 0, seed = 0;
    for (; seed < 1000 && !fault; seed++) {
        trial *row = trial_make(seed, seed % 20 == 0 ? WIDEST : 5000);
        result want = {0};
        want.status = pm_scalar_draw(&row->plan, workspace, &want.token, &want.probability);
        fault = check_vector_backend(&row->plan, workspace, want);
        digest = (digest ^ (uint64_t)want.token << 32 ^ pm_float_bits(want.probability)) *
                 0x100000001B3u;
        trial_free(row);
    }
    free(workspace);
    if (fault)
        fprintf(stderr, "seed %" PRIu64 ": %s\n", seed - 1, fault);
    else
        printf("%016" PRIx64 "\n", digest);
    return fault ? EXIT_FAILURE : EXIT_SUCCESS;
}
