/* Searching a request's transcript with a whole block, for repeats and for drafts. */
#ifndef PM_KERNELS_SEARCH_CUH
#define PM_KERNELS_SEARCH_CUH

#include "embed/repeats.h"
#include "kernels/block.cuh"

/* The tokens that a thread asks for before it looks at any, to wait for memory only once. */
constexpr int SEARCH_BATCH = 8;

/* Transcripts are mostly far shorter than their `room`, so many rows get small blocks. */
static inline int search_threads(int32_t rows, int64_t room)
{
    return threads_for(room / SEARCH_BATCH, rows > MANY_BLOCKS ? MAX_THREADS / 4 : MAX_THREADS);
}

/* Shares out the indices in `range` that come just after `token`. */
template <class Visit>
PM_DEVICE void for_each_follower(const pm_transcript &transcript, pm_repeat_range range,
                                 int64_t token, Visit visit)
{
    const int32_t threads = blockDim.x;
    for (int32_t start = range.first + threadIdx.x; start < transcript.length;
         start += SEARCH_BATCH * threads) {
        int64_t previous[SEARCH_BATCH];
        PM_UNROLL
        for (int i = 0; i < SEARCH_BATCH; i++)
            previous[i] = pm_padded_at(&transcript, range.origin,
                                       PM_MIN(start + i * threads, transcript.length) - 1);
        unsigned found = 0;
        PM_UNROLL
        for (int i = 0; i < SEARCH_BATCH; i++)
            found |= (unsigned)(previous[i] == token && start + i * threads < transcript.length)
                     << i;
        for (; found; found &= found - 1)
            visit(start + (__ffs(found) - 1) * threads);
    }
}

PM_DEVICE bool block_finds_repeat(const pm_transcript &transcript, pm_repeat_range range,
                                  const int32_t *context, int32_t width)
{
    bool repeated = false;
    for_each_follower(transcript, range, context[width - 1], [&](int32_t index) {
        repeated = repeated || pm_had_context(&transcript, range.origin, index, context, width);
    });
    return __syncthreads_or(repeated);
}

#endif
