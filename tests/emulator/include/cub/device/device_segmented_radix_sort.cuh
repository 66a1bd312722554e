/* Stands in for CUB's sort, so that the code around it can run: one thread sorts each segment. */
#ifndef PM_EMULATOR_CUB_SORT_CUH
#define PM_EMULATOR_CUB_SORT_CUH

#include <cuda_runtime.h>

namespace cub
{

class DeviceSegmentedRadixSort
{
    struct Job {
        const float *keys;
        float *sorted_keys;
        const int *values;
        int *sorted_values;
        const int *begins, *ends;
    };

    static void insertion_sort(Job job)
    {
        const int begin = job.begins[blockIdx.x];
        for (int i = begin; i < job.ends[blockIdx.x]; i++) {
            int place = i;
            for (; place > begin && job.sorted_keys[place - 1] < job.keys[i]; place--) {
                job.sorted_keys[place] = job.sorted_keys[place - 1];
                job.sorted_values[place] = job.sorted_values[place - 1];
            }
            job.sorted_keys[place] = job.keys[i];
            job.sorted_values[place] = job.values[i];
        }
    }

  public:
    static cudaError_t SortPairsDescending(void *temporary, size_t &temporary_size,
                                           const float *keys, float *sorted_keys, const int *values,
                                           int *sorted_values, int, int segments, const int *begins,
                                           const int *ends, int, int, cudaStream_t stream)
    {
        temporary_size = 1;
        Job job = {keys, sorted_keys, values, sorted_values, begins, ends};
        void *arguments[] = {&job};
        return temporary ? cudaLaunchKernel(insertion_sort, segments, 1, arguments, 0, stream)
                         : cudaSuccess;
    }
};

} // namespace cub

#endif
