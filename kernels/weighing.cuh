/*
 * The exact mass that a wide row keeps, which a probability needs. weigh.cu finds it with several
 * blocks, and the finish reads it off.
 *
 * top-p's edge is found as a radix select finds a median. Each round sums the mass in bins of
 * depth, and the next round divides the bin in which the nucleus ends.
 */
#ifndef PM_KERNELS_WEIGHING_CUH
#define PM_KERNELS_WEIGHING_CUH

#include "kernels/row.cuh"

/*
 * A token's depth orders as its gap below the largest logit does, and decides its mass. It is the
 * gap's bits, counted from those of 2^-27 temperatures, down to which every weight rounds to 1.
 * DEPTH_BITS then reach to 32 temperatures, past which every mass is 0.
 */
PM_DEVICE uint32_t surface_of(const Row &row)
{
    return pm_float_bits(32.0f * sampling_of(row).temperature) - (1u << DEPTH_BITS);
}

PM_DEVICE uint32_t depth_of(const Row &row, uint32_t surface, float logit)
{
    return PM_MAX(pm_float_bits(max_logit(row) - logit), surface) - surface;
}

PM_DEVICE uint64_t mass_at(const Row &row, uint32_t depth)
{
    return pm_mass(-pm_bits_float(surface_of(row) + depth), 0.0f, row.scale);
}

/* The bins of one round: `count` of them from `first` in a Weighing, each of 2^shift depths. */
struct Bins {
    int first, count, shift;
};

PM_DEVICE Bins bins_of(int round)
{
    const int shift = (ROUNDS - 1 - round) * LATER_BIN_BITS;
    if (round == 0)
        return {0, FIRST_BINS, shift};
    return {FIRST_BINS + (round - 1) * LATER_BINS, LATER_BINS, shift};
}

/* The nucleus has every token above `depth`, and needs `wanted` more to reach its `target`. */
struct Edge {
    uint32_t depth;
    uint64_t wanted, target;
};

/* Follows the first `rounds` rounds, down to the start of the bin in which the nucleus ends. */
PM_DEVICE Edge block_find_edge(const Row &row, int rounds)
{
    Edge edge = {};
    PM_ROLLED
    for (int round = 0; round < rounds; round++) {
        const Bins bins = bins_of(round);
        const Mass *masses = row.weighing->bins + bins.first;
        const int share = divide_up(bins.count, blockDim.x);
        const int first = threadIdx.x * share, end = PM_MIN(first + share, bins.count);
        uint64_t own = 0;
        for (int bin = first; bin < end; bin++)
            own += masses[bin];
        const Prefix prefix = block_prefix(own);
        if (round == 0)
            edge.wanted = edge.target = pm_nucleus_mass(prefix.total, sampling_of(row).top_p);

        /* One thread has the bin. The others offer zeros. */
        uint64_t bin = 0, wanted = 0;
        if (prefix.before < edge.wanted && edge.wanted <= prefix.before + own)
            for (bin = first, wanted = edge.wanted - prefix.before; wanted > masses[bin]; bin++)
                wanted -= masses[bin];
        edge.depth += (uint32_t)block_max(bin) << bins.shift;
        edge.wanted = block_max(wanted);
    }
    return edge;
}

/* With top-p alone, the bins tell all. */
PM_DEVICE bool weighs_min_p(const pm_sampling_params &sampling)
{
    return sampling.min_p > 0.0f || sampling.top_p >= 1.0f;
}

/* After every round. Each filter keeps a prefix of the ranks, so the lighter is what both keep. */
PM_DEVICE uint64_t block_weighed_mass(const Row &row)
{
    const pm_sampling_params &sampling = sampling_of(row);
    uint64_t kept = UINT64_MAX;
    if (sampling.top_p < 1.0f) {
        /* The tokens at the edge weigh the same, so it matters only how many it takes. */
        const Edge edge = block_find_edge(row, ROUNDS);
        const uint64_t each = mass_at(row, edge.depth);
        kept = edge.target + (each - 1) - (edge.wanted - 1) % each;
    }
    return weighs_min_p(sampling) ? PM_MIN(kept, row.weighing->within_min_p) : kept;
}

#endif
