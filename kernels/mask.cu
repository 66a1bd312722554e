/* The stateless repeat mask: one launch, one block a row. */
#include "kernels/calls.h"
#include "kernels/search.cuh"

namespace
{

struct MaskRow {
    pm_row_status status;
    pm_transcript transcript;
    int32_t context[PM_MAX_CONTEXT_WIDTH];
};

PM_DEVICE pm_row_status read_row(const pm_mask_args &args, int32_t index, MaskRow *row)
{
    int32_t request;
    pm_row_status status = pm_row_request(args.requests, args.num_requests, index, &request);
    if (status == PM_ROW_OK)
        status = pm_row_transcript(&args.history, args.offsets, index, request, &row->transcript);
    if (status == PM_ROW_OK)
        status = pm_row_context(&args.contexts, &row->transcript, index, args.context_width,
                                row->context);
    return status;
}

PM_DEVICE bool block_must_skip(const pm_mask_args &args, const MaskRow &row)
{
    const pm_transcript transcript = row.transcript;
    if (args.skip_partial && pm_context_is_partial(&transcript, args.context_width))
        return true;
    const pm_repeat_range range =
        pm_repeat_range_of(&transcript, args.include_prompt, args.max_history);
    return block_finds_repeat(transcript, range, row.context, args.context_width);
}

__global__ void __launch_bounds__(MAX_THREADS) mask_rows(const __grid_constant__ pm_mask_args args)
{
    MaskRow &row = shared<MaskRow>();
    if (threadIdx.x == 0)
        row.status = read_row(args, blockIdx.x, &row);
    __syncthreads();
    const bool skip = row.status == PM_ROW_OK && block_must_skip(args, row);
    if (threadIdx.x == 0) {
        args.skip[blockIdx.x] = skip;
        if (args.statuses)
            args.statuses[blockIdx.x] = row.status;
    }
}

} // namespace

/* All kernels are built for the same cards, so the smallest one answers for the rest. */
pm_status pm_cuda_check(pm_error *error)
{
    cudaFuncAttributes attributes;
    const cudaError_t result = cudaFuncGetAttributes(&attributes, mask_rows);
    const char *action = "load this build's kernels, so the GPU may be too old for them";
    return pm_cuda_status(result, action, error) == PM_OK ? PM_OK : PM_ERR_UNSUPPORTED;
}

size_t pm_cuda_mask_workspace(const pm_mask_args *)
{
    return 0;
}

pm_status pm_cuda_mask(const pm_mask_args *args, void *, void *stream, pm_error *error)
{
    const pm_cuda_array arrays[] = {
        {"requests", args->requests, 4},
        {"history.tokens", args->history.tokens, pm_int_size(args->history.type)},
        {"history.prompt_lengths", args->history.prompt_lengths, 4},
        {"history.total_lengths", args->history.total_lengths, 4},
        {"contexts.tokens", args->contexts.tokens, pm_int_size(args->contexts.type)},
        {"offsets", args->offsets, 4},
        {"skip", args->skip, 1},
        {"statuses", args->statuses, 4},
    };
    PM_TRY(pm_cuda_check_arrays(arrays, PM_COUNT(arrays), stream, error));
    const int threads = search_threads(args->rows, PM_MIN(args->history.stride, args->max_history));
    return launch(mask_rows, {args->rows, threads, sizeof(MaskRow)}, *args, stream, error);
}
