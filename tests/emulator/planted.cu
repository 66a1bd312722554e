/*
 * Shows that the emulator catches faults. Sums numbers with a kernel that holds the fault named
 * on the command line, and says whether the sum came out right.
 */
#include <cuda_runtime.h>

#include <stdio.h>

extern __shared__ unsigned char pm_shared_bytes[];

enum { THREADS = 64, BLOCKS = 4, COUNT = THREADS * BLOCKS };

struct Sum {
    const int *numbers;
    int *total;
    char fault[32];

    __device__ bool has(const char *name) const
    {
        return strcmp(fault, name) == 0;
    }
};

static __global__ void sum(const Sum job)
{
    int *partial = reinterpret_cast<int *>(pm_shared_bytes), *subtotal = partial + THREADS;
    const unsigned self = threadIdx.x, index = blockIdx.x * THREADS + self;

    if (self == 0 && !job.has("uninitialised"))
        *subtotal = 0;
    partial[self] = job.numbers[index + job.has("out_of_bounds")];
    if (job.has("shared_overrun"))
        subtotal[1] = 0;
    if (job.has("misaligned"))
        partial[self] += (int)__ldg(reinterpret_cast<const uint2 *>(job.numbers + 1)).x;
    if (job.has("divergent_barrier") && self == 5)
        return;
    if (!job.has("missing_barrier"))
        __syncthreads();

    if (job.has("thread_race"))
        *subtotal += partial[THREADS - 1 - self];
    else
        atomicAdd(subtotal, partial[THREADS - 1 - self]);
    __syncthreads();

    if (self == 0 && job.has("block_race"))
        *job.total += *subtotal;
    else if (self == 0)
        atomicAdd(job.total, *subtotal);
}

int main(int argc, char **argv)
{
    int numbers[COUNT], total = 0;
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    void *device_numbers, *device_total;
    if (argc != 2 || cudaMalloc(&device_numbers, sizeof numbers) ||
        cudaMalloc(&device_total, sizeof total))
        return 2;

    Sum job = {static_cast<int *>(device_numbers), static_cast<int *>(device_total), {}};
    snprintf(job.fault, sizeof job.fault, "%s", argv[1]);
    void *arguments[] = {&job};
    cudaMemcpy(device_numbers, numbers, sizeof numbers, cudaMemcpyHostToDevice);
    cudaMemset(device_total, 0, sizeof total);
    cudaLaunchKernel(sum, BLOCKS, THREADS, arguments, (THREADS + 1) * sizeof(int), nullptr);
    if (job.has("host_access"))
        total = *job.total;
    else
        cudaMemcpy(&total, device_total, sizeof total, cudaMemcpyDeviceToHost);
    cudaFree(device_numbers);
    cudaFree(device_total);

    const bool right = total == COUNT * (COUNT - 1) / 2;
    puts(right ? "right sum" : "wrong sum");
    return !right;
}
