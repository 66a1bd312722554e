/* The host's dealings with the CUDA runtime: its errors, and the caller's pointers. */
#ifndef PM_KERNELS_RUNTIME_H
#define PM_KERNELS_RUNTIME_H

#include "base/portable.h"

#include <cuda_runtime_api.h>
#include <philomark/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Turns the runtime's `result` into a status. `action` completes "CUDA could not ...". */
pm_status pm_cuda_status(cudaError_t result, const char *action, pm_error *error);

/* An array that a caller handed in. */
typedef struct pm_cuda_array {
    const char *name;
    const void *start; /* NULL if it was left out */
    size_t element_size;
} pm_cuda_array;

/* Refuses any array that a kernel would fault on: a fault ends all of the process's GPU work. */
pm_status pm_cuda_check_arrays(const pm_cuda_array *arrays, size_t count, void *stream,
                               pm_error *error);

#ifdef __cplusplus
}
#endif

#endif
