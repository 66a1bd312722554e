/*
 * A CUDA device on the CPU, for tests. Blocks run one after another in a shuffled order. Each
 * thread is a fiber that runs until its next barrier or warp operation, when a thread picked at
 * random takes over. EMULATOR_SEED in the environment gives another order.
 *
 * It shows nothing of speed, of nvcc's code, or of overlap between streams.
 */
#ifndef PM_EMULATOR_H
#define PM_EMULATOR_H

#include "cuda_runtime_api.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For tests. */

void emulator_set_driver(bool installed);
void emulator_set_free_memory(size_t bytes);
uint64_t emulator_launch_count(void);

/* After this many more launches, the card acts as one that the build has no code for. */
void emulator_allow_launches(uint64_t count);

/* Whether any allocation holds this word, at a multiple of 4 bytes. */
bool emulator_memory_holds(uint32_t word);

/* If set, cudaFree calls this while the allocation is still there. */
extern void (*emulator_before_free)(void);

/* The bytes that kernels have read through __ldg, as they read all logits. */
extern uint64_t emulator_bytes_loaded;

/* The most of those that one block has read. A test may set it back to 0. */
extern uint64_t emulator_most_bytes_in_a_block;

/* Managed memory, which both host and kernels may touch, for tests/support/backends.h. */
void *pm_test_device_alloc(size_t size);
void pm_test_device_free(void *pointer);
void pm_test_device_wait(void);

/* For cuda_runtime.h. */

typedef struct emulator_index {
    unsigned x, y, z;
} emulator_index;

typedef struct emulator_launch {
    void (*call)(const struct emulator_launch *launch); /* runs one thread */
    void (*kernel)(void);
    emulator_index grid, block;
    size_t shared_size;
    uint64_t arguments[512]; /* CUDA's limit of 4 KiB */
} emulator_launch;

extern emulator_index threadIdx, blockIdx, blockDim, gridDim;
extern unsigned char (*emulator_shared)[];

cudaError_t emulator_load_kernel(void);
cudaError_t emulator_submit(const emulator_launch *launch, cudaStream_t stream);

/* A barrier for the block. Returns whether any thread passed true. */
bool emulator_barrier(bool vote, const char *file, int line);

/* Returns the value of each lane, once all 32 have come. As on a GPU, it orders no memory. */
const uint64_t *emulator_exchange(uint64_t value, const char *file, int line);

#ifdef __cplusplus
}
#endif

#endif
