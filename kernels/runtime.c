#include "kernels/runtime.h"

#include "base/error.h"
#include "kernels/calls.h"

pm_status pm_cuda_status(cudaError_t result, const char *action, pm_error *error)
{
    if (result == cudaSuccess)
        return PM_OK;
    cudaGetLastError();
    return PM_FAIL(error, result == cudaErrorMemoryAllocation ? PM_ERR_MEMORY : PM_ERR_DEVICE,
                   "CUDA could not %s: %s (error %d)", action, cudaGetErrorString(result), result);
}

static bool is_capturing(void *stream)
{
    enum cudaStreamCaptureStatus status;
    return cudaStreamIsCapturing(stream, &status) == cudaSuccess &&
           status == cudaStreamCaptureStatusActive;
}

static pm_status check_place(const pm_cuda_array *array, int device, void *stream, pm_error *error)
{
    struct cudaPointerAttributes place;
    const cudaError_t result = cudaPointerGetAttributes(&place, array->start);
    const pm_status status = pm_cuda_status(result, "look up an array's place", error);
    /* What cudaMallocAsync gives out in a capture may have no place until the graph runs. */
    if ((status != PM_OK || place.type == cudaMemoryTypeUnregistered) && is_capturing(stream))
        return PM_OK;
    PM_TRY(status);
    if (place.type == cudaMemoryTypeUnregistered ||
        (place.type == cudaMemoryTypeHost && place.devicePointer != array->start))
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "`%s` is in host memory, but the CUDA back end needs device memory",
                       array->name);
    if (place.type == cudaMemoryTypeDevice && place.device != device)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "`%s` is on GPU %d, but this call runs on GPU %d",
                       array->name, place.device, device);
    return PM_OK;
}

static pm_status check_array(const pm_cuda_array *array, int device, void *stream, pm_error *error)
{
    PM_TRY(check_place(array, device, stream, error));
    if ((uintptr_t)array->start % array->element_size != 0)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "`%s` is not aligned to its %zu-byte elements",
                       array->name, array->element_size);
    return PM_OK;
}

pm_status pm_cuda_check_arrays(const pm_cuda_array *arrays, size_t count, void *stream,
                               pm_error *error)
{
    int device;
    PM_TRY(pm_cuda_status(cudaGetDevice(&device), "find the current GPU", error));
    for (size_t i = 0; i < count; i++)
        if (arrays[i].start)
            PM_TRY(check_array(&arrays[i], device, stream, error));
    return PM_OK;
}

const pm_kernels *pm_cuda_kernels(pm_error *error)
{
    static const pm_kernels kernels = {
        .check = pm_cuda_check,
        .mask_workspace = pm_cuda_mask_workspace,
        .mask = pm_cuda_mask,
        .draw_workspace = pm_cuda_draw_workspace,
        .draw = pm_cuda_draw,
        .draft_workspace = pm_cuda_draft_workspace,
        .draft = pm_cuda_draft,
        .engine = &pm_cuda_engine,
    };
    int count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaSuccess && count > 0)
        return &kernels;
    cudaGetLastError();
    if (result == cudaErrorInsufficientDriver)
        pm_explain(error, "no NVIDIA driver is installed, or it is too old for CUDA %d",
                   CUDART_VERSION / 1000);
    else
        pm_explain(error, "no usable NVIDIA GPU was found: %s (error %d)",
                   cudaGetErrorString(result), result);
    return NULL;
}
