/*
 * Launching kernels, and what the threads of a block do together.
 *
 * A block has a power of two of threads, from one warp up. Every thread must call a function named
 * `block_*`, and each gets the same result. Sums are of integers, so their order does not matter.
 */
#ifndef PM_KERNELS_BLOCK_CUH
#define PM_KERNELS_BLOCK_CUH

#include "base/arena.h"
#include "base/error.h"
#include "kernels/runtime.h"

#include <cuda_runtime.h>

#define PM_DEVICE static __device__ __forceinline__

/* Keeps the compiler from holding in registers, all through a loop, what it could read again. */
PM_DEVICE void read_afresh()
{
    asm volatile("" ::: "memory");
}

/* Before a loop that is seldom run, and not worth the registers that unrolling takes. */
#ifdef __CUDA_ARCH__
#define PM_ROLLED _Pragma("unroll 1")
#else
#define PM_ROLLED
#endif

constexpr int WARP = 32;
constexpr int MAX_THREADS = 1024;
constexpr unsigned ALL_LANES = 0xFFFFFFFFu;

PM_INLINE int32_t divide_up(int32_t count, int32_t size)
{
    return (count + size - 1) / size;
}

/* ---- The host's side ---- */

/* About the multiprocessors of a large card. More blocks than this should be able to share one. */
constexpr int32_t MANY_BLOCKS = 128;

/* Enough small blocks to keep such a card busy. */
constexpr int32_t PLENTY_OF_BLOCKS = 2048;

/* The smallest block that has `wanted` threads, or else the largest. */
static inline int threads_for(int64_t wanted, int most = MAX_THREADS)
{
    int threads = WARP;
    while (threads < wanted && threads < most)
        threads *= 2;
    return threads;
}

template <class T> static T *take(pm_arena *arena, size_t count)
{
    return static_cast<T *>(pm_arena_take(arena, count, sizeof(T)));
}

/* Shared memory holds one word for each warp, and then the kernel's own struct. */
constexpr size_t PARTIALS_SIZE = MAX_THREADS / WARP * sizeof(uint64_t);

struct Geometry {
    int32_t blocks;
    int threads;
    size_t shared_size = 0;
    int32_t blocks_y = 1;
};

template <class Job>
static pm_status launch(void (*kernel)(Job), const Geometry &geometry, const Job &job, void *stream,
                        pm_error *error)
{
    void *arguments[] = {const_cast<Job *>(&job)};
    const cudaError_t result = cudaLaunchKernel(
        kernel, dim3(geometry.blocks, geometry.blocks_y), dim3(geometry.threads), arguments,
        PARTIALS_SIZE + geometry.shared_size, static_cast<cudaStream_t>(stream));
    return pm_cuda_status(result, "launch a kernel", error);
}

/* ---- The device's side ---- */

extern __shared__ __align__(16) unsigned char pm_shared_bytes[];

template <class T> PM_DEVICE T &shared()
{
    return *reinterpret_cast<T *>(pm_shared_bytes + PARTIALS_SIZE);
}

PM_DEVICE uint64_t *warp_partials()
{
    return reinterpret_cast<uint64_t *>(pm_shared_bytes);
}

/* Combines the values of each run of `lanes` lanes. */
template <class T, class Combine> PM_DEVICE T lanes_reduce(T value, int lanes, Combine combine)
{
    for (int distance = 1; distance < lanes; distance *= 2)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

template <class Combine> PM_DEVICE uint64_t block_reduce(uint64_t value, Combine combine)
{
    const int warps = blockDim.x / WARP;
    value = lanes_reduce(value, WARP, combine);
    if (threadIdx.x % WARP == 0)
        warp_partials()[threadIdx.x / WARP] = value;
    __syncthreads();
    value = warp_partials()[threadIdx.x & (warps - 1)];
    __syncthreads();
    return lanes_reduce(value, warps, combine);
}

PM_DEVICE uint64_t block_sum(uint64_t value)
{
    return block_reduce(value, [](uint64_t a, uint64_t b) { return a + b; });
}

PM_DEVICE uint64_t block_max(uint64_t value)
{
    return block_reduce(value, [](uint64_t a, uint64_t b) { return PM_MAX(a, b); });
}

PM_DEVICE uint64_t lanes_running_sum(uint64_t value, int lanes)
{
    for (int distance = 1; distance < lanes; distance *= 2) {
        const uint64_t earlier = __shfl_up_sync(ALL_LANES, value, distance);
        value += (int)(threadIdx.x % WARP) >= distance ? earlier : 0;
    }
    return value;
}

struct Prefix {
    uint64_t before; /* the sum over earlier threads, which is each thread's own */
    uint64_t total;
};

PM_DEVICE Prefix block_prefix(uint64_t value)
{
    const int warps = blockDim.x / WARP, warp = threadIdx.x / WARP;
    const uint64_t in_warp = lanes_running_sum(value, WARP);
    if (threadIdx.x % WARP == WARP - 1)
        warp_partials()[warp] = in_warp;
    __syncthreads();
    const uint64_t partial = warp_partials()[threadIdx.x & (warps - 1)];
    __syncthreads();
    const uint64_t running = lanes_running_sum(partial, warps);
    return {__shfl_sync(ALL_LANES, running - partial, warp) + in_warp - value,
            __shfl_sync(ALL_LANES, running, warps - 1)};
}

#endif
