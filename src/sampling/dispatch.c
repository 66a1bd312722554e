#include "sampling/dispatch.h"

#include "base/cpu.h"
#include "base/error.h"
#include "base/float_mode.h"
#include "embed/device.h"
#include "sampling/scalar.h"
#include "sampling/tiled_draw.h"

/* NULL unless `backend` is an instruction set that can run here. */
static const pm_passes *passes_of(pm_backend backend)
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

const char *pm_backend_name(pm_backend backend)
{
    static const char *const names[] = {"auto", "scalar", "avx2", "avx512", "neon", "cuda"};
    return backend >= 0 && (size_t)backend < PM_COUNT(names) ? names[backend] : NULL;
}

pm_status pm_backend_check(pm_backend backend, pm_error *error)
{
    if (!pm_backend_name(backend))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "there is no back end %d", backend);
    if (backend == PM_BACKEND_CUDA)
        return pm_cuda_kernels(error) ? PM_OK : PM_ERR_UNSUPPORTED;
    if (backend == PM_BACKEND_AUTO || backend == PM_BACKEND_SCALAR || passes_of(backend))
        return PM_OK;
    return PM_FAIL(error, PM_ERR_UNSUPPORTED, "this processor cannot run the %s back end",
                   pm_backend_name(backend));
}

pm_backend pm_backend_auto(void)
{
    static const pm_backend fastest_first[] = {PM_BACKEND_AVX512, PM_BACKEND_AVX2, PM_BACKEND_NEON};
    for (size_t i = 0; i < PM_COUNT(fastest_first); i++)
        if (passes_of(fastest_first[i]))
            return fastest_first[i];
    return PM_BACKEND_SCALAR;
}

pm_status pm_backend_resolve(pm_backend *backend, pm_error *error)
{
    if (*backend == PM_BACKEND_AUTO)
        *backend = pm_backend_auto();
    return pm_backend_check(*backend, error);
}

size_t pm_draw_row_workspace(int32_t vocab_size)
{
    return PM_MAX(pm_scalar_workspace(vocab_size), pm_row_workspace(vocab_size));
}

static bool past_fits_vocabulary(const pm_plan *plan)
{
    bool fits = true;
    for (int32_t i = 0; i < plan->past.length; i++)
        fits &= (uint64_t)pm_past_at(&plan->past, i) < (uint64_t)plan->vocab_size;
    return fits;
}

/* Not inlined, so that none of its arithmetic can move to before the change of mode. */
__attribute__((noinline)) static pm_row_status draw_row(pm_backend backend, const pm_plan *plan,
                                                        void *workspace, pm_drawn *drawn)
{
    if (pm_has_penalties(&plan->settings, plan->logit_type) && !past_fits_vocabulary(plan))
        return PM_ROW_BAD_TOKEN;
    const pm_passes *passes = passes_of(backend);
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
