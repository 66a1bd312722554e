#include "sampling/dispatch.h"

#include "base/cpu.h"
#include "base/float_mode.h"
#include "sampling/scalar.h"
#include "sampling/tiled_draw.h"

const pm_passes *pm_passes_of(pm_backend backend)
{
    switch (backend) {
#if defined(__x86_64__)
    case PM_BACKEND_AVX2: return pm_cpu_has_avx2() ? pm_avx2_passes() : NULL;
    case PM_BACKEND_AVX512: return pm_cpu_has_avx512() ? pm_avx512_passes() : NULL;
#elif defined(__aarch64__)
    case PM_BACKEND_NEON: return pm_neon_passes();
#endif
    default: return NULL;
    }
}

pm_backend pm_backend_auto(void)
{
    static const pm_backend fastest_first[] = {PM_BACKEND_AVX512, PM_BACKEND_AVX2, PM_BACKEND_NEON};
    for (size_t i = 0; i < PM_COUNT(fastest_first); i++)
        if (pm_passes_of(fastest_first[i]))
            return fastest_first[i];
    return PM_BACKEND_SCALAR;
}

bool pm_cpu_runs(pm_backend backend)
{
    return backend == PM_BACKEND_SCALAR || pm_passes_of(backend);
}

size_t pm_draw_row_workspace(int32_t vocab_size)
{
    return PM_MAX(pm_scalar_workspace(vocab_size), pm_tiled_row_workspace(vocab_size));
}

static bool transcript_fits_vocabulary(const pm_plan *plan)
{
    bool fits = true;
    for (int32_t i = 0; i < plan->transcript.length; i++)
        fits &= (uint64_t)pm_transcript_at(&plan->transcript, i) < (uint64_t)plan->vocab_size;
    return fits;
}

/* Not inlined, so that none of its arithmetic can move to before the change of mode. */
__attribute__((noinline)) static pm_row_status draw_row(pm_backend backend, const pm_plan *plan,
                                                        void *workspace, pm_drawn *drawn)
{
    if (pm_has_penalties(&plan->sampling, plan->logit_type) && !transcript_fits_vocabulary(plan))
        return PM_ROW_BAD_TOKEN;
    const pm_passes *passes = pm_passes_of(backend);
    return passes ? pm_tiled_draw(passes, plan, workspace, drawn)
                  : pm_scalar_draw(plan, workspace, drawn);
}

pm_row_status pm_draw_row(pm_backend backend, const pm_plan *plan, void *workspace, pm_drawn *drawn)
{
    const uint64_t host_mode = pm_float_mode();
    if (host_mode != PM_DEFAULT_FLOAT_MODE)
        pm_set_float_mode(PM_DEFAULT_FLOAT_MODE);
    const pm_row_status status = draw_row(backend, plan, workspace, drawn);
    if (host_mode != PM_DEFAULT_FLOAT_MODE)
        pm_set_float_mode(host_mode);
    return status;
}

bool pm_draw_list(pm_backend backend, const pm_plan *plan, pm_choice *choices, size_t count,
                  size_t *chosen, pm_drawn *drawn)
{
    const pm_passes *passes = pm_passes_of(backend);
    const uint64_t host_mode = pm_float_mode();
    if (host_mode != PM_DEFAULT_FLOAT_MODE)
        pm_set_float_mode(PM_DEFAULT_FLOAT_MODE);
    const bool drew = pm_list_draw(passes ? passes->list_pass : pm_scalar_list_pass, plan, choices,
                                   count, chosen, drawn);
    if (host_mode != PM_DEFAULT_FLOAT_MODE)
        pm_set_float_mode(host_mode);
    return drew;
}
