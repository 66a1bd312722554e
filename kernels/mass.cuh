/* Weighing a scanned row: exactly, from its tokens, or roughly, from its strips alone. */
#ifndef PM_KERNELS_MASS_CUH
#define PM_KERNELS_MASS_CUH

#include "kernels/select.cuh"

PM_DEVICE uint64_t block_mass(const Row &row, pm_rank cutoff)
{
    uint64_t mass = 0;
    block_visit_ranks(row, cutoff,
                      [&](pm_rank rank) { mass += mass_of(row, pm_rank_value(rank)); });
    return block_sum(mass);
}

/*
 * The mass of the whole row, from the strips' estimates. A weight of one unit or more has an
 * exponent above -39, so the roundings of the two sums part it by less than 1e-5. Truncation and
 * the smaller weights make at most a unit for each token and each strip.
 */
PM_DEVICE MassBounds block_estimate_mass(const Row &row)
{
    uint64_t total = 0;
    for_each_strip(row, [&](int32_t strip) {
        const float head = pm_weight(row.strips[strip].max, max_logit(row), row.scale);
        total += (uint64_t)(head * row.strips[strip].mass * PM_UNIT_MASS);
    });
    total = block_sum(total);
    const uint64_t slack = (total >> 15) + 2 * (uint64_t)row.logits.count;
    return {total - slack, total + slack};
}

/* The exact mass of the nucleus, among the tokens from `cutoff` up. */
PM_DEVICE Nucleus block_measure_nucleus(const Row &row, pm_rank cutoff)
{
    const uint64_t total = block_mass(row, cutoff);
    const uint64_t mass = pm_nucleus_mass(total, sampling_of(row).top_p);
    return {mass, mass};
}

/* The same for the whole row, from the strips' estimates. */
PM_DEVICE Nucleus block_estimate_nucleus(const Row &row)
{
    const MassBounds total = block_estimate_mass(row);
    const float top_p = sampling_of(row).top_p;
    return {pm_nucleus_mass(total.low, top_p), pm_nucleus_mass(total.high, top_p)};
}

PM_DEVICE const Kept &kept()
{
    return shared<FinishMemory>().kept;
}

/* It waits in shared memory, as registers are too few to hold it through a draw or a filter. */
PM_DEVICE void block_set_kept(Kept value)
{
    __syncthreads();
    if (threadIdx.x == 0)
        shared<FinishMemory>().kept = value;
    __syncthreads();
}

/* Replaces the bounds on the kept nucleus with its exact mass. Bounds mean that top-k is off. */
PM_DEVICE void block_refine_nucleus(const Row &row)
{
    const Nucleus exact = block_measure_nucleus(row, finite_logits());
    block_set_kept({kept().cutoff, exact});
}

#endif
