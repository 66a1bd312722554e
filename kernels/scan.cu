/*
 * The scan: the one pass over all the logits, which leaves a Strip for every 128 of them.
 *
 * A team of eight lanes shares a strip, and has all of its loads in flight at once. No noise is
 * computed: bounds are enough to tell the finish where the winner can be.
 */
#include "kernels/logits.cuh"

namespace
{

constexpr int TEAM = 8;
constexpr int LANE_GROUPS = STRIP_GROUPS / TEAM;
constexpr int SCAN_THREADS = 256;

/*
 * How a call's sums are bounded: by a word for each token under version 1, perhaps for second draws
 * too, or by a word for each tile. Each way has its own kernel, as the loop has no spare registers.
 */
enum Bounding { BY_TOKENS, BY_TOKENS_TWICE, BY_TILES };

struct ScanJob {
    Draws draws;
    int32_t turns; /* the strips that each team reads: at most TEAM */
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

/* ---- One lane's share of a strip ---- */

/* The lanes take 16 bytes each in turn, so the first half of a share lies in the first tile. */
template <pm_logit_type TYPE> struct Share {
    static constexpr int LOAD_GROUPS = TYPE == PM_FLOAT16 || TYPE == PM_BFLOAT16 ? 2 : 1;

    int32_t first; /* the place of `groups[0]` in the row */
    Group groups[LANE_GROUPS];

    /* How far after that `groups[i]` lies. */
    static constexpr __device__ int offset(int i)
    {
        return i / LOAD_GROUPS * LOAD_GROUPS * TEAM + i % LOAD_GROUPS;
    }
};

/* `penalized` is the plan, or NULL if it has no tally. */
template <pm_logit_type TYPE>
PM_DEVICE Share<TYPE> read_share(const Logits &logits, const Plan *penalized, int32_t strip)
{
    Share<TYPE> share;
    share.first = strip * STRIP_GROUPS + threadIdx.x % TEAM * share.LOAD_GROUPS;
    uint32_t seen[LANE_GROUPS] = {}; /* asked for with the logits, to wait for memory only once */
    if (penalized) {
        PM_UNROLL
        for (int i = 0; i < LANE_GROUPS; i++)
            seen[i] = fetch_seen(penalized, share.first + share.offset(i));
    }
    /* Constant offsets from one address need no arithmetic. */
    const void *start = pm_logits_from(logits.start, TYPE, (uint32_t)share.first * GROUP);
    Packed packed[LANE_GROUPS];
    if ((strip + 1) * STRIP_GROUPS > logits.whole_groups) {
        PM_UNROLL
        for (int i = 0; i < LANE_GROUPS; i++)
            packed[i] = fetch_ragged(logits, share.first + share.offset(i));
    } else if (share.LOAD_GROUPS == 2 && can_fetch_pairs(logits)) {
        PM_UNROLL
        for (int i = 0; i < LANE_GROUPS; i += 2)
            fetch_pair(start, share.offset(i), &packed[i]);
    } else {
        PM_UNROLL
        for (int i = 0; i < LANE_GROUPS; i++)
            packed[i] = fetch_whole(start, TYPE, share.offset(i));
    }
    PM_UNROLL
    for (int i = 0; i < LANE_GROUPS; i++)
        share.groups[i] = decode_as<TYPE>(packed[i]);
    if (penalized) {
        PM_UNROLL
        for (int i = 0; i < LANE_GROUPS; i++)
            apply_penalties(penalized, share.first + share.offset(i), seen[i], &share.groups[i]);
    }
    return share;
}

/* ---- What a team finds in a strip ---- */

struct Findings {
    /* Under BY_TILES each is a tile's. Otherwise the first is the whole strip's. */
    float maxima[STRIP_TILES] = {-INFINITY, -INFINITY};
    float mass = 0.0f;
    float bound = INFINITY, second_bound = INFINITY;
};

PM_DEVICE float strip_max(const Findings &found)
{
    return fmaxf(found.maxima[0], found.maxima[1]);
}

/* The largest of a run of logits that the team shares. */
PM_DEVICE float largest_of(const Group *groups, int logits)
{
    float max = groups->logit[0];
    PM_UNROLL
    for (int i = 1; i < logits / TEAM; i++)
        max = fmaxf(max, groups[i / GROUP].logit[i % GROUP]);
    return team_max(max);
}

PM_DEVICE float strip_mass(const Group *groups, float max, float scale)
{
    const float finite_max = fmaxf(max, -FLT_MAX);
    float mass = 0.0f;
    PM_UNROLL
    for (int i = 0; i < STRIP / TEAM; i++)
        mass += rough_exp2((groups[i / GROUP].logit[i % GROUP] - finite_max) * (scale * PM_LOG2_E));
    return lanes_reduce(mass, TEAM, [](float a, float b) { return a + b; });
}

/* Version 1 needs a word for every token, and so the whole team. */
template <pm_logit_type TYPE>
PM_DEVICE float bound_by_tokens(const Share<TYPE> &share, const pm_stream &stream, float scale)
{
    float bound = -INFINITY;
    PM_UNROLL
    for (int i = 0; i < LANE_GROUPS; i++) {
        const pm_block words = pm_stream_group(&stream, share.first + share.offset(i));
        PM_UNROLL
        for (int j = 0; j < GROUP; j++) {
            const float noise = pm_noise_ceiling(words.lane[j]);
            bound = fmaxf(bound, pm_sum(share.groups[i].logit[j], scale, noise));
        }
    }
    return team_max(bound);
}

/* Version 2 needs a word for each tile, and so one lane. */
PM_DEVICE float bound_by_tiles(const Findings &found, int32_t strip, const pm_stream &stream,
                               float scale)
{
    /* As pm_tile_word, but a strip's tiles share one call of Philox. */
    const uint32_t tile = strip * STRIP_TILES;
    const pm_block words = pm_stream_group(&stream, PM_FIRST_TILE_GROUP + tile / GROUP);
    float bound = -INFINITY;
    PM_UNROLL
    for (int i = 0; i < STRIP_TILES; i++) {
        const float noise = pm_tile_ceiling(pm_block_lane(words, tile + i));
        bound = fmaxf(bound, pm_sum(found.maxima[i], scale, noise));
    }
    return bound;
}

PM_DEVICE void clear_weighing(Weighing *weighing, const pm_sampling_params &sampling)
{
    if (threadIdx.x == 0)
        weighing->within_min_p = 0;
    if (sampling.top_p < 1.0f)
        for (size_t bin = threadIdx.x; bin < PM_COUNT(weighing->bins); bin += blockDim.x)
            weighing->bins[bin] = 0;
}

/*
 * Block (x, y) scans the y-th run of strips of draw x. Lane i of a team keeps what the team finds
 * in turn i, so that at the end the lanes complete and write a strip each.
 */
template <pm_logit_type TYPE, Bounding BOUNDING>
__global__ void __launch_bounds__(SCAN_THREADS, 4) scan_strips(const __grid_constant__ ScanJob job)
{
    const Plan *plan = &job.draws.plans[blockIdx.x];
    if (plan->outcome.status != PM_ROW_OK)
        return;
    const pm_plan draw = plan->draw;
    const Logits logits = logits_of(draw, TYPE);
    const Plan *penalized = TYPE != PM_PROBABILITIES && plan->tally.words ? plan : nullptr;
    const bool masses = wants_masses(draw), second = BOUNDING != BY_TOKENS && plan->second.wanted;
    const bool by_tokens = BOUNDING != BY_TILES && wants_bounds(draw);
    const bool by_tiles = BOUNDING == BY_TILES && wants_bounds(draw);
    const float scale = pm_scale(&draw.sampling);
    if (Weighing *weighing = blockIdx.y == 0 ? weighing_of(job.draws, blockIdx.x) : nullptr)
        clear_weighing(weighing, draw.sampling);

    /* A warp's teams take as many turns as its first, since they shuffle together. */
    const int32_t teams = blockDim.x / TEAM, lane = threadIdx.x % TEAM;
    const int32_t first = blockIdx.y * job.turns * teams + threadIdx.x / TEAM;
    const int32_t end = job.draws.strip_count + threadIdx.x % WARP / TEAM;
    Findings own;
    for (int32_t turn = 0; turn < job.turns && first + turn * teams < end; turn++) {
        const Share<TYPE> share = read_share<TYPE>(logits, penalized, first + turn * teams);
        Findings found;
        found.maxima[0] = largest_of(share.groups, BOUNDING == BY_TILES ? PM_TILE : STRIP);
        if (BOUNDING == BY_TILES)
            found.maxima[1] = largest_of(share.groups + LANE_GROUPS / 2, PM_TILE);
        if (masses)
            found.mass = strip_mass(share.groups, strip_max(found), scale);
        if (by_tokens && second)
            found.second_bound = bound_by_tokens(share, plan->second.stream, scale);
        if (by_tokens)
            found.bound = bound_by_tokens(share, draw.stream, scale);
        if (lane == turn)
            own = found;
    }

    const int32_t strip = first + lane * teams;
    if (lane >= job.turns || strip >= job.draws.strip_count)
        return;
    if (by_tiles)
        own.bound = bound_by_tiles(own, strip, draw.stream, scale);
    if (by_tiles && second)
        own.second_bound = bound_by_tiles(own, strip, plan->second.stream, scale);
    const size_t place = (size_t)blockIdx.x * job.draws.strip_count + strip;
    job.draws.strips[place] = {strip_max(own), own.bound, own.mass};
    if (second)
        job.draws.second_bounds[place] = own.second_bound;
}

typedef void ScanKernel(ScanJob);

template <Bounding BOUNDING> ScanKernel *kernel_for(pm_logit_type type)
{
    ScanKernel *const kernels[] = {
        scan_strips<PM_FLOAT32, BOUNDING>, scan_strips<PM_FLOAT16, BOUNDING>,
        scan_strips<PM_BFLOAT16, BOUNDING>, scan_strips<PM_PROBABILITIES, BOUNDING>};
    return kernels[type];
}

} // namespace

pm_status pm_cuda_scan(const Draws *draws, int32_t count, pm_logit_type type,
                       pm_prf_version version, bool second_draws, void *stream, pm_error *error)
{
    /* A block takes more turns, to spread the cost of starting, once there are blocks to spare. */
    const int threads = threads_for(draws->strip_count * TEAM, SCAN_THREADS);
    const int32_t row_turns = divide_up(draws->strip_count, threads / TEAM);
    const int64_t turns = (int64_t)count * row_turns / PLENTY_OF_BLOCKS + 1;
    const ScanJob job = {*draws, (int32_t)PM_MIN(turns, TEAM)};

    ScanKernel *kernel = version == PM_PRF_V2 ? kernel_for<BY_TILES>(type)
                         : second_draws       ? kernel_for<BY_TOKENS_TWICE>(type)
                                              : kernel_for<BY_TOKENS>(type);
    const int32_t row_blocks = divide_up(row_turns, job.turns);
    return launch(kernel, {count, threads, 0, row_blocks}, job, stream, error);
}
