/* The launches between the scan and the finish, for a call that returns probabilities. */
#include "kernels/select.cuh"
#include "kernels/weighing.cuh"

namespace
{

constexpr int WEIGH_THREADS = 256;
static_assert(FIRST_BINS <= MAX_THREADS, "a Histogram holds a round's bins");

struct WeighJob {
    Draws draws;
    int32_t block_strips;
    int round;
};

PM_DEVICE bool is_own(const WeighJob &job, int32_t strip)
{
    return strip - blockIdx.y * job.block_strips < (uint32_t)job.block_strips;
}

PM_DEVICE void block_weigh_min_p(const WeighJob &job, const Row &row)
{
    const pm_rank cutoff = pm_min_p_cutoff(&sampling_of(row), max_logit(row));
    uint64_t mass = 0;
    block_visit_groups(
        row,
        [&](int32_t strip) { return is_own(job, strip) && head_at_most(row, strip) >= cutoff; },
        [&](int32_t, const Group &group) {
            PM_UNROLL
            for (int i = 0; i < GROUP; i++)
                if (group.logit[i] >= pm_rank_value(cutoff))
                    mass += mass_of(row, group.logit[i]);
        });
    mass = block_sum(mass);
    if (threadIdx.x == 0)
        atomicAdd(&row.weighing->within_min_p, (Mass)mass);
}

/* The block fills bins of its own, and then adds them to the row's. */
PM_DEVICE void block_weigh_bins(const WeighJob &job, const Row &row)
{
    const Bins bins = bins_of(job.round);
    const uint32_t top = block_find_edge(row, job.round).depth, span = bins.count << bins.shift;
    for (int bin = threadIdx.x; bin < bins.count; bin += blockDim.x)
        empty_bin(bin);
    __syncthreads();

    const uint32_t surface = surface_of(row);
    Run run = {};
    block_visit_groups(
        row,
        [&](int32_t strip) {
            return is_own(job, strip) && depth_of(row, surface, row.strips[strip].max) < top + span;
        },
        [&](int32_t, const Group &group) {
            PM_UNROLL
            for (int i = 0; i < GROUP; i++) {
                const uint32_t below_top = depth_of(row, surface, group.logit[i]) - top;
                if (below_top < span)
                    add_to_bin(&run, below_top >> bins.shift, mass_of(row, group.logit[i]));
            }
        });
    flush(run);
    __syncthreads();

    for (int bin = threadIdx.x; bin < bins.count; bin += blockDim.x)
        if (const Mass mass = bin_weight(bin))
            atomicAdd(&row.weighing->bins[bins.first + bin], mass);
}

/* Block (x, y) weighs the y-th run of strips of draw x. */
__global__ void __launch_bounds__(WEIGH_THREADS, 4) weigh_rows(const __grid_constant__ WeighJob job)
{
    const Plan &plan = job.draws.plans[blockIdx.x];
    if (plan.outcome.status != PM_ROW_OK || !weighing_of(job.draws, blockIdx.x))
        return;
    const bool has_nucleus = plan.draw.sampling.top_p < 1.0f;
    if (job.round > 0 && !has_nucleus)
        return;
    Row &row = shared<FinishMemory>().row;
    block_open_row(job.draws, blockIdx.x, false, &row);
    if (!is_left_to_chance(row))
        return;
    if (job.round == 0 && weighs_min_p(plan.draw.sampling))
        block_weigh_min_p(job, row);
    if (has_nucleus)
        block_weigh_bins(job, row);
}

} // namespace

pm_status pm_cuda_weigh(const Draws *draws, int32_t count, bool may_have_top_p, void *stream,
                        pm_error *error)
{
    if (!draws->weighings)
        return PM_OK;
    /* Most rows need few of these launches, so a large batch gets few blocks to start in vain. */
    const int32_t row_blocks = PM_MAX(PLENTY_OF_BLOCKS / count, 2);
    WeighJob job = {*draws, PM_MAX(divide_up(draws->strip_count, row_blocks), FEW_STRIPS), 0};
    const Geometry geometry = {count, WEIGH_THREADS, sizeof(FinishMemory),
                               divide_up(draws->strip_count, job.block_strips)};
    for (const int rounds = may_have_top_p ? ROUNDS : 1; job.round != rounds; job.round++)
        PM_TRY(launch(weigh_rows, geometry, job, stream, error));
    return PM_OK;
}
