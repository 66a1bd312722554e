/*
 * The scan: the one pass over all the logits, which leaves a Tile for every 128 of them.
 *
 * Eight lanes share a tile, each with four groups in flight. No lane's path depends on its logits
 * and no noise is computed: bounds are enough to tell the finish where the winner can be.
 */
#include "kernels/logits.cuh"

namespace
{

constexpr int TEAM = 8;
constexpr int LANE_GROUPS = TILE / GROUP / TEAM;
constexpr int SCAN_THREADS = 256;

struct ScanJob {
    Draws draws;
    int32_t block_tiles;
};

PM_DEVICE float team_max(float value)
{
    return lanes_reduce(value, TEAM, [](float a, float b) { return fmaxf(a, b); });
}

/* 2^x to 2 ulp in one instruction. Its bits differ between machines, so it serves only bounds. */
PM_DEVICE float rough_exp2(float x)
{
#ifdef __CUDA_ARCH__
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return exp2f(x);
#endif
}

/* One lane's share of a tile: the groups `first`, `first + TEAM` and so on. */
struct Share {
    int32_t first;
    Group groups[LANE_GROUPS];
};

PM_DEVICE Share read_share(const Logits &logits, int32_t tile)
{
    Share share;
    share.first = tile * (TILE / GROUP) + threadIdx.x % TEAM;
    Packed packed[LANE_GROUPS];
    if ((tile + 1) * (TILE / GROUP) <= logits.whole_groups) {
        PM_UNROLL
        for (int i = 0; i < LANE_GROUPS; i++)
            packed[i] = fetch_whole(logits, share.first + i * TEAM);
    } else {
        PM_UNROLL
        for (int i = 0; i < LANE_GROUPS; i++)
            packed[i] = fetch_ragged(logits, share.first + i * TEAM);
    }
    PM_UNROLL
    for (int i = 0; i < LANE_GROUPS; i++)
        share.groups[i] = decode(packed[i], logits.type);
    return share;
}

PM_DEVICE float tile_max(const Share &share)
{
    float max = -INFINITY;
    PM_UNROLL
    for (int i = 0; i < LANE_GROUPS * GROUP; i++)
        max = fmaxf(max, share.groups[i / GROUP].logit[i % GROUP]);
    return team_max(max);
}

PM_DEVICE float tile_bound(const Share &share, const pm_stream &stream, float scale)
{
    float bound = -INFINITY;
    PM_UNROLL
    for (int i = 0; i < LANE_GROUPS; i++) {
        const pm_block words = pm_stream_group(&stream, share.first + i * TEAM);
        PM_UNROLL
        for (int j = 0; j < GROUP; j++) {
            const float noise = pm_noise_ceiling(words.lane[j]);
            bound = fmaxf(bound, pm_sum(share.groups[i].logit[j], scale, noise));
        }
    }
    return team_max(bound);
}

PM_DEVICE float tile_mass(const Share &share, float max, float scale)
{
    const float finite_max = fmaxf(max, -FLT_MAX);
    float mass = 0.0f;
    PM_UNROLL
    for (int i = 0; i < LANE_GROUPS * GROUP; i++) {
        const float logit = share.groups[i / GROUP].logit[i % GROUP];
        mass += rough_exp2((logit - finite_max) * (scale * PM_LOG2_E));
    }
    return lanes_reduce(mass, TEAM, [](float a, float b) { return a + b; });
}

/* Block (x, y) scans the y-th run of `block_tiles` tiles of draw x. */
template <pm_logit_type TYPE>
__global__ void __launch_bounds__(SCAN_THREADS, 4) scan_tiles(const __grid_constant__ ScanJob job)
{
    const Plan *plan = &job.draws.plans[blockIdx.x];
    if (plan->outcome.status != PM_ROW_OK)
        return;
    const pm_plan draw = plan->draw;
    const Logits logits = logits_of(draw, TYPE);
    const bool penalties = TYPE != PM_PROBABILITIES && plan->tally.words;
    const bool bounds = wants_bounds(draw), masses = wants_masses(draw);
    const float scale = pm_scale(&draw.sampling);
    const bool second_bounds = bounds && plan->second.wanted;
    const size_t first_tile = (size_t)blockIdx.x * job.draws.tile_count;

    /* A warp's teams stay together, since they shuffle together. */
    const int32_t start = blockIdx.y * job.block_tiles, team = threadIdx.x % WARP / TEAM;
    const int32_t end = PM_MIN(start + job.block_tiles, job.draws.tile_count);
    for (int32_t index = start + threadIdx.x / TEAM; index - team < end;
         index += blockDim.x / TEAM) {
        Share share = read_share(logits, index);
        if (penalties) {
            PM_UNROLL
            for (int i = 0; i < LANE_GROUPS; i++)
                apply_penalties(plan, share.first + i * TEAM, &share.groups[i]);
        }
        Tile tile = {tile_max(share), INFINITY, 0.0f};
        if (masses)
            tile.mass = tile_mass(share, tile.max, scale);
        if (bounds)
            tile.bound = tile_bound(share, draw.stream, scale);
        const bool writes = threadIdx.x % TEAM == 0 && index < end;
        if (writes)
            job.draws.tiles[first_tile + index] = tile;
        if (second_bounds) {
            const float bound = tile_bound(share, plan->second.stream, scale);
            if (writes)
                job.draws.second_bounds[first_tile + index] = bound;
        }
    }
}

} // namespace

pm_status pm_cuda_scan(const Draws *draws, int32_t count, pm_logit_type type, void *stream,
                       pm_error *error)
{
    /* A block takes more turns, to spread the cost of starting, once there are blocks to spare. */
    constexpr int64_t PLENTY_OF_BLOCKS = 2048, MAX_TURNS = 8;
    const int threads = threads_for(draws->tile_count * TEAM, SCAN_THREADS);
    const int32_t row_turns = divide_up(draws->tile_count, threads / TEAM);
    const int64_t turns = PM_MIN((int64_t)count * row_turns / PLENTY_OF_BLOCKS + 1, MAX_TURNS);
    const ScanJob job = {*draws, (int32_t)turns * (threads / TEAM)};

    void (*const kernels[])(ScanJob) = {scan_tiles<PM_FLOAT32>, scan_tiles<PM_FLOAT16>,
                                        scan_tiles<PM_BFLOAT16>, scan_tiles<PM_PROBABILITIES>};
    const int32_t row_blocks = divide_up(draws->tile_count, job.block_tiles);
    return launch(kernels[type], {count, threads, 0, row_blocks}, job, stream, error);
}
