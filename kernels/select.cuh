/*
 * Finding a filter's cutoff without sorting. Each round spreads a range of ranks over one bin for
 * each thread, and goes on with the bin in which the weight, summed from the top, meets its target.
 */
#ifndef PM_KERNELS_SELECT_CUH
#define PM_KERNELS_SELECT_CUH

#include "kernels/row.cuh"

/* What a token weighs: its mass for top-p, or 1 for top-k. */
enum Measure { BY_MASS, BY_COUNT };

/* The ranks from `low` to `high`, of which the best that weigh `target` are to be kept. */
struct Range {
    pm_rank low, high;
    uint64_t target; /* 0 once `low` is the cutoff */
};

/* Shared memory has no 64-bit atomic addition, so a bin's weight is kept as two halves. */
struct Histogram {
    Range chosen;
    uint32_t counts[MAX_THREADS], low_halves[MAX_THREADS], high_halves[MAX_THREADS];
};

struct FinishMemory {
    Row row;
    Kept kept;
    Histogram histogram;
};

PM_DEVICE void empty_bin(uint32_t bin)
{
    Histogram &histogram = shared<FinishMemory>().histogram;
    histogram.counts[bin] = histogram.low_halves[bin] = histogram.high_halves[bin] = 0;
}

PM_DEVICE uint64_t bin_weight(uint32_t bin)
{
    const Histogram &histogram = shared<FinishMemory>().histogram;
    return (uint64_t)histogram.high_halves[bin] << 32 | histogram.low_halves[bin];
}

/* A thread's latest run of tokens in one bin. Equal logits would otherwise queue for that bin. */
struct Run {
    uint32_t bin, count;
    uint64_t weight;
};

PM_DEVICE void flush(const Run &run)
{
    if (run.count == 0)
        return;
    Histogram &histogram = shared<FinishMemory>().histogram;
    const uint32_t low = (uint32_t)run.weight;
    const bool carry = atomicAdd(&histogram.low_halves[run.bin], low) > ~low;
    const uint32_t high = (uint32_t)(run.weight >> 32) + carry;
    if (high)
        atomicAdd(&histogram.high_halves[run.bin], high);
    atomicAdd(&histogram.counts[run.bin], run.count);
}

/* The last run must be flushed. */
PM_DEVICE void add_to_bin(Run *run, uint32_t bin, uint64_t weight)
{
    if (bin != run->bin) {
        flush(*run);
        *run = {bin, 0, 0};
    }
    run->count++;
    run->weight += weight;
}

/* Bin 0 holds the top 2^shift ranks of `range`, and so on down. */
PM_DEVICE Range block_choose_bin(const Range &range, int shift, Measure measure)
{
    Histogram &histogram = shared<FinishMemory>().histogram;
    const unsigned bin = threadIdx.x;
    const uint64_t weight = bin_weight(bin);
    const Prefix prefix = block_prefix(weight);
    if (prefix.total < range.target)
        return {range.low, range.high, 0};
    if (prefix.before < range.target && range.target <= prefix.before + weight) {
        const pm_rank high = range.high - ((pm_rank)bin << shift);
        const pm_rank width = PM_MIN(((pm_rank)1 << shift) - 1, high - range.low);
        const uint64_t target = range.target - prefix.before;
        const bool keep_all =
            histogram.counts[bin] == 1 || (measure == BY_COUNT && target == weight);
        histogram.chosen = {high - width, high, keep_all ? 0 : target};
    }
    __syncthreads();
    return histogram.chosen;
}

/*
 * The cutoff that keeps the shortest prefix of weight `range.target`, or all of `range` if it
 * weighs less. `ranks(low, visit)` shares out the ranks from `low` up.
 */
template <class Ranks>
PM_DEVICE pm_rank block_select(const Row &row, Range range, Measure measure, Ranks ranks)
{
    while (range.target > 0) {
        const int shift = PM_MAX(64 - __clzll(range.high - range.low) - (__ffs(blockDim.x) - 1), 0);
        empty_bin(threadIdx.x);
        __syncthreads();

        Run run = {0, 0, 0};
        ranks(range.low, [&](pm_rank rank) {
            if (rank <= range.high)
                add_to_bin(&run, (uint32_t)((range.high - rank) >> shift),
                           measure == BY_MASS ? mass_of(row, pm_rank_value(rank)) : 1);
        });
        flush(run);
        __syncthreads();
        range = block_choose_bin(range, shift, measure);
    }
    return range.low;
}

/*
 * Raises `cutoff` to keep only the shortest prefix that weighs `target`, which is above 0. The
 * heads of the strips go first: once they alone weigh enough, no other strip need be read.
 */
PM_DEVICE pm_rank block_filter(const Row &row, pm_rank cutoff, Measure measure, uint64_t target)
{
    cutoff = block_select(row, {cutoff, row.top, target}, measure, [&](pm_rank low, auto visit) {
        for_each_strip(row, [&](int32_t strip) {
            if (head_at_least(row, strip) >= low)
                visit(head_at_least(row, strip));
        });
    });
    return block_select(row, {cutoff, row.top, target}, measure,
                        [&](pm_rank low, auto visit) { block_visit_ranks(row, low, visit); });
}

#endif
