/* Which back ends can run here. */
#include "base/error.h"
#include "embed/arguments.h"
#include "embed/device.h"
#include "sampling/dispatch.h"

const char *pm_backend_name(pm_backend backend)
{
    static const char *const names[] = {"auto", "scalar", "avx2", "avx512", "neon", "cuda"};
    return backend >= 0 && (size_t)backend < PM_COUNT(names) ? names[backend] : NULL;
}

/* The part of the check that is quick enough for every call. */
static pm_status check_quickly(pm_backend backend, pm_error *error)
{
    if (!pm_backend_name(backend))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "there is no back end %d", backend);
    if (backend == PM_BACKEND_CUDA)
        return pm_cuda_kernels(error) ? PM_OK : PM_ERR_UNSUPPORTED;
    if (backend == PM_BACKEND_AUTO || pm_cpu_runs(backend))
        return PM_OK;
    return PM_FAIL(error, PM_ERR_UNSUPPORTED, "this processor cannot run the %s back end",
                   pm_backend_name(backend));
}

pm_status pm_backend_check(pm_backend backend, pm_error *error)
{
    PM_TRY(check_quickly(backend, error));
    return backend == PM_BACKEND_CUDA ? pm_cuda_kernels(NULL)->check(error) : PM_OK;
}

pm_status pm_backend_resolve(pm_backend *backend, pm_error *error)
{
    if (*backend == PM_BACKEND_AUTO)
        *backend = pm_backend_auto();
    return check_quickly(*backend, error);
}
