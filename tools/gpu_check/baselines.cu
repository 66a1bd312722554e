#include "baselines.h"

#include "kernels/block.cuh"
#include "sampling/noise.h"
#include "sampling/rules.h"

#include <cub/device/device_segmented_radix_sort.cuh>

namespace
{

constexpr int THREADS = 256;
constexpr int READS = 4;

struct Read {
    const uint4 *memory;
    size_t count;
    int32_t *sink;
};

__global__ void read_all(const Read job)
{
    uint32_t folded = 0;
    PM_UNROLL
    for (int i = 0; i < READS; i++) {
        const size_t index = ((size_t)blockIdx.x * READS + i) * THREADS + threadIdx.x;
        const uint4 value = index < job.count ? __ldg(job.memory + index) : uint4{};
        folded ^= value.x ^ value.y ^ value.z ^ value.w;
    }
    if (folded == 0x9E3779B9u) /* so that the loads are not dead */
        atomicAdd(job.sink, 1);
}

struct Sort {
    sorted_draw draw;
    int32_t *offsets, *ids, *sorted_ids;
    float *sorted;
    void *temporary;
    size_t temporary_size;
};

/* With no temporary memory, this only measures it. */
cudaError_t sort_rows(Sort *sort, void *stream)
{
    const sorted_draw &draw = sort->draw;
    return cub::DeviceSegmentedRadixSort::SortPairsDescending(
        sort->temporary, sort->temporary_size, draw.logits, sort->sorted, sort->ids,
        sort->sorted_ids, draw.rows * draw.vocab_size, draw.rows, sort->offsets, sort->offsets + 1,
        0, 32, static_cast<cudaStream_t>(stream));
}

Sort lay_out(const sorted_draw *draw, pm_arena *arena)
{
    static int32_t no_offsets[2];
    const size_t count = (size_t)draw->rows * draw->vocab_size;
    Sort sort = {*draw, no_offsets, nullptr, nullptr, nullptr, nullptr, 0};
    sort_rows(&sort, nullptr);
    sort.offsets = take<int32_t>(arena, draw->rows + 1);
    sort.ids = take<int32_t>(arena, count);
    sort.sorted_ids = take<int32_t>(arena, count);
    sort.sorted = take<float>(arena, count);
    sort.temporary = take<char>(arena, sort.temporary_size);
    return sort;
}

__global__ void number_tokens(const Sort sort)
{
    const int32_t first = blockIdx.x * sort.draw.vocab_size;
    for (int32_t i = threadIdx.x; i < sort.draw.vocab_size; i += blockDim.x)
        sort.ids[first + i] = i;
    if (threadIdx.x == 0)
        sort.offsets[blockIdx.x + 1] = first + sort.draw.vocab_size;
    if (threadIdx.x == 0 && blockIdx.x == 0)
        sort.offsets[0] = 0;
}

struct Crossing {
    int32_t index;
    uint64_t mass;
};

/* The first place in a sorted row at which the running mass reaches `target`. */
PM_DEVICE Crossing block_cross(const float *row, int32_t count, uint64_t target)
{
    Crossing &crossing = shared<Crossing>();
    uint64_t earlier = 0;
    for (int32_t i = threadIdx.x; earlier < target; i += blockDim.x) {
        const uint64_t mass = i < count ? pm_mass(row[i], row[0], 1.0f) : 0;
        const Prefix prefix = block_prefix(mass);
        const uint64_t before = earlier + prefix.before;
        if (before < target && target <= before + mass)
            crossing = {i, before + mass};
        earlier += prefix.total;
    }
    __syncthreads();
    return crossing;
}

__global__ void __launch_bounds__(MAX_THREADS) draw_sorted(const Sort sort)
{
    const int32_t count = sort.draw.vocab_size, first = blockIdx.x * count;
    const float *row = sort.sorted + first;
    uint64_t total = 0;
    for (int32_t i = threadIdx.x; i < count; i += blockDim.x)
        total += pm_mass(row[i], row[0], 1.0f);
    const uint64_t nucleus =
        block_cross(row, count, pm_nucleus_mass(block_sum(total), sort.draw.top_p)).mass;
    const pm_stream stream = pm_unmarked_stream(PM_PRF_V1, 1, blockIdx.x);
    const float share = pm_uniform(pm_stream_word(&stream, 0));
    const int32_t index = block_cross(row, count, pm_nucleus_mass(nucleus, share)).index;
    if (threadIdx.x == 0)
        sort.draw.tokens[blockIdx.x] = sort.sorted_ids[first + index];
}

} // namespace

pm_status read_once(const void *memory, size_t size, int32_t *sink, void *stream, pm_error *error)
{
    const Read job = {static_cast<const uint4 *>(memory), size / sizeof(uint4), sink};
    const int32_t blocks = (int32_t)(job.count / (READS * THREADS) + 1);
    return launch(read_all, {blocks, THREADS}, job, stream, error);
}

size_t sorted_draw_workspace(const sorted_draw *draw)
{
    pm_arena arena = {nullptr, 0};
    lay_out(draw, &arena);
    return pm_arena_size(&arena);
}

pm_status sorted_draw_prepare(const sorted_draw *draw, void *workspace, void *stream,
                              pm_error *error)
{
    pm_arena arena = {static_cast<char *>(workspace), 0};
    return launch(number_tokens, {draw->rows, THREADS}, lay_out(draw, &arena), stream, error);
}

pm_status sorted_draw_run(const sorted_draw *draw, void *workspace, void *stream, pm_error *error)
{
    pm_arena arena = {static_cast<char *>(workspace), 0};
    Sort sort = lay_out(draw, &arena);
    PM_TRY(pm_cuda_status(sort_rows(&sort, stream), "sort the rows", error));
    const Geometry geometry = {draw->rows, threads_for(draw->vocab_size / 16), sizeof(Crossing)};
    return launch(draw_sorted, geometry, sort, stream, error);
}
