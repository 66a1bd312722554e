/* The subset of CUDA C++ that the kernels may use, as plain C++ for the CPU emulator. */
#ifndef PM_EMULATOR_CUDA_RUNTIME_H
#define PM_EMULATOR_CUDA_RUNTIME_H

#include "emulator.h"

#include <string.h>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __grid_constant__
#define __align__(bytes) __attribute__((aligned(bytes)))

/* The one way to have shared memory is `extern __shared__ unsigned char pm_shared_bytes[]`. */
#define __shared__
#define pm_shared_bytes (*emulator_shared)

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned width, unsigned height = 1) : x(width), y(height), z(1)
    {
    }
};

struct alignas(8) uint2 {
    unsigned x, y;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

template <class Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void **arguments,
                             size_t shared_size, cudaStream_t stream)
{
    emulator_launch launch = {};
    static_assert(sizeof(Arguments) <= sizeof launch.arguments, "too many bytes of arguments");
    launch.call = [](const emulator_launch *self) {
        Arguments copy;
        memcpy(&copy, self->arguments, sizeof copy);
        reinterpret_cast<void (*)(Arguments)>(self->kernel)(copy);
    };
    launch.kernel = reinterpret_cast<void (*)()>(kernel);
    launch.grid = {grid.x, grid.y, grid.z};
    launch.block = {block.x, block.y, block.z};
    launch.shared_size = shared_size;
    memcpy(launch.arguments, arguments[0], sizeof(Arguments));
    return emulator_submit(&launch, stream);
}

struct cudaFuncAttributes {
};

template <class Kernel> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, Kernel)
{
    return emulator_load_kernel();
}

#define EMULATOR_SITE const char *file = __builtin_FILE(), int line = __builtin_LINE()

inline void __syncthreads(EMULATOR_SITE)
{
    emulator_barrier(false, file, line);
}

inline int __syncthreads_or(int vote, EMULATOR_SITE)
{
    return emulator_barrier(vote != 0, file, line);
}

/* Warp operations take the whole warp, whatever the mask: a lane that stays away is a deadlock. */
template <class T> T __shfl_sync(unsigned, T value, int lane, EMULATOR_SITE)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = emulator_exchange(bits, file, line)[lane & 31];
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int distance, EMULATOR_SITE)
{
    return __shfl_sync(mask, value, (int)threadIdx.x ^ distance, file, line);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned distance, EMULATOR_SITE)
{
    const unsigned lane = threadIdx.x % 32;
    return __shfl_sync(mask, value, (int)(lane < distance ? lane : lane - distance), file, line);
}

inline unsigned __ballot_sync(unsigned, int vote, EMULATOR_SITE)
{
    const uint64_t *votes = emulator_exchange(vote != 0, file, line);
    unsigned mask = 0;
    for (int lane = 0; lane < 32; lane++)
        mask |= (unsigned)votes[lane] << lane;
    return mask;
}

template <class T> T __ldg(const T *address)
{
    __atomic_fetch_add(&emulator_bytes_loaded, sizeof(T), __ATOMIC_RELAXED);
    return *address;
}

inline int __popc(unsigned value)
{
    return __builtin_popcount(value);
}

inline int __ffs(unsigned value)
{
    return __builtin_ffs((int)value);
}

inline int __clzll(long long value)
{
    return value ? __builtin_clzll((unsigned long long)value) : 64;
}

/* Atomics are relaxed, as on a GPU. */

template <class T> T atomicAdd(T *address, T value)
{
    return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}

template <class T> T atomicOr(T *address, T value)
{
    return __atomic_fetch_or(address, value, __ATOMIC_RELAXED);
}

/* No other fiber runs between the load and the store. */
template <class T> T atomicMin(T *address, T value)
{
    const T old = __atomic_load_n(address, __ATOMIC_RELAXED);
    __atomic_store_n(address, value < old ? value : old, __ATOMIC_RELAXED);
    return old;
}

#endif
