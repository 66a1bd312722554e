/* The host's dealings with the CUDA runtime: errors, the caller's pointers, and workspaces. */
#ifndef PM_KERNELS_RUNTIME_H
#define PM_KERNELS_RUNTIME_H

#include "core/portable.h"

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
pm_status pm_cuda_check_arrays(const pm_cuda_array *arrays, size_t count, pm_error *error);

/* Hands out aligned parts of one piece of device memory. Without memory, it only measures. */
typedef struct pm_cuda_arena {
    char *memory;
    size_t used;
} pm_cuda_arena;

void *pm_cuda_take(pm_cuda_arena *arena, size_t size);

/* The bytes that hold what was taken, however the memory is aligned. */
size_t pm_cuda_arena_size(const pm_cuda_arena *arena);

#ifdef __cplusplus
}
#endif

#endif
