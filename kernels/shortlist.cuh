/*
 * Finishing a small top-k on a list. A bar that at least k tokens reach is found from the strips
 * alone. The few tokens that do reach it are read once, and every filter then works on those.
 */
#ifndef PM_KERNELS_SHORTLIST_CUH
#define PM_KERNELS_SHORTLIST_CUH

#include "kernels/row.cuh"

/* The strips are dealt into this many piles. Nearer to that, k would give too low a bar. */
constexpr int PILES = 128, MAX_SHORT_K = 100;

/* A bar from the k-th best pile lets about PILES * ln(PILES / (PILES - k)) scattered tokens in. */
constexpr uint32_t SHORTLIST_ROOM = 512;

/* Threads add to it in any order. Its count goes on past its room. */
template <class T> struct Bag {
    uint32_t count;
    T items[SHORTLIST_ROOM];
};

template <class T> PM_DEVICE void put(Bag<T> &bag, T item)
{
    const uint32_t place = atomicAdd(&bag.count, 1u);
    if (place < SHORTLIST_ROOM)
        bag.items[place] = item;
}

/* It lies in shared memory. */
struct Shortlist {
    pm_rank pile_heads[PILES];
    pm_rank bar;
    Bag<int32_t> strips; /* those that may reach the bar */
    Bag<pm_rank> ranks;  /* those that do */
    pm_rank sorted[MAX_SHORT_K];
};

/* For a row that is left to chance. The last step gives each of the k tokens a thread. */
PM_DEVICE bool suits_shortlist(const Row &row)
{
    const pm_sampling_params &sampling = sampling_of(row);
    return pm_has_top_k(&sampling, row.logits.count) &&
           sampling.top_k <= PM_MIN(MAX_SHORT_K, (int32_t)blockDim.x);
}

/* Empties the list. Its bar is the k-th best pile's head, or else lets every finite logit in. */
PM_DEVICE void block_set_bar(const Row &row, Shortlist &list)
{
    const int piles = PM_MIN(PILES, (int)blockDim.x), sharers = blockDim.x / piles;
    const int pile = threadIdx.x / sharers, part = threadIdx.x % sharers;
    pm_rank head = 0;
    for (int32_t strip = part * piles + pile; strip < row.strip_count; strip += blockDim.x)
        head = PM_MAX(head, head_at_least(row, strip));
    head = lanes_reduce(head, sharers, [](pm_rank a, pm_rank b) { return PM_MAX(a, b); });
    if (part == 0)
        list.pile_heads[pile] = head;
    if (threadIdx.x == 0) {
        list.bar = finite_logits();
        list.strips.count = list.ranks.count = 0;
    }
    __syncthreads();

    int better = 0;
    for (int other = part; other < piles; other += sharers)
        better += list.pile_heads[other] > head;
    better = lanes_reduce(better, sharers, [](int a, int b) { return a + b; });
    if (part == 0 && better == sampling_of(row).top_k - 1 && head >= finite_logits())
        list.bar = head;
    __syncthreads();
}

/* A thread asks for several groups before it looks at any, so most rows wait for memory once. */
PM_DEVICE void read_listed_strips(const Row &row, Shortlist &list)
{
    constexpr int LOADS = 4;
    const uint32_t warps = blockDim.x / WARP, count = list.strips.count;
    const auto group_at = [&](uint32_t place) {
        return list.strips.items[place] * STRIP_GROUPS + (int32_t)(threadIdx.x % WARP);
    };
    for (uint32_t first = threadIdx.x / WARP; first < count; first += LOADS * warps) {
        Packed packed[LOADS] = {};
        PM_UNROLL
        for (int i = 0; i < LOADS; i++)
            if (first + i * warps < count)
                packed[i] = fetch(row.logits, group_at(first + i * warps));
        PM_UNROLL
        for (int i = 0; i < LOADS; i++) {
            if (first + i * warps >= count)
                break;
            const int32_t index = group_at(first + i * warps);
            for_each_rank(index, unpack(row, index, packed[i]), list.bar,
                          [&](pm_rank rank) { put(list.ranks, rank); });
        }
    }
}

/* Lists every token that reaches the bar. Returns false if they are too many. */
PM_DEVICE bool block_fill_list(const Row &row, Shortlist &list)
{
    for_each_strip(row, [&](int32_t strip) {
        if (head_at_most(row, strip) >= list.bar)
            put(list.strips, strip);
    });
    __syncthreads();
    if (list.strips.count > SHORTLIST_ROOM)
        return false;
    read_listed_strips(row, list);
    __syncthreads();
    return list.ranks.count <= SHORTLIST_ROOM;
}

/* Sorts the best `k` by counting those above each, as ranks never tie. Returns how many it has. */
PM_DEVICE uint32_t block_sort_list(Shortlist &list, uint32_t k)
{
    const uint32_t count = list.ranks.count;
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
        const pm_rank rank = list.ranks.items[i];
        uint32_t place = 0;
        for (uint32_t other = 0; other < count; other++)
            place += list.ranks.items[other] > rank;
        if (place < k)
            list.sorted[place] = rank;
    }
    __syncthreads();
    return PM_MIN(count, k);
}

/* Thread i takes the i-th of `count` sorted tokens, and the winner's thread writes `drawn`. */
PM_DEVICE void block_draw_sorted(const Row &row, const pm_rank *sorted, uint32_t count,
                                 pm_drawn *drawn)
{
    const pm_plan &draw = row.plan->draw;
    const bool listed = threadIdx.x < count;
    const pm_rank rank = sorted[listed ? threadIdx.x : 0];
    const float logit = pm_rank_value(rank);
    const int32_t token = pm_rank_token(rank);
    const uint64_t mass = listed ? mass_of(row, logit) : 0;

    bool kept = listed && rank >= pm_min_p_cutoff(&draw.sampling, max_logit(row));
    if (draw.sampling.top_p < 1.0f) {
        const Prefix prefix = block_prefix(mass);
        kept = kept && prefix.before < pm_nucleus_mass(prefix.total, draw.sampling.top_p);
    }
    const pm_rank sum =
        kept ? pm_rank_of(pm_sum(logit, row.scale, pm_token_noise(row.stream, token)), token) : 0;
    const bool won = block_max(sum) == sum;

    float probability = 1.0f;
    if (draw.wants_probability || draw.max_eighths > 0)
        probability = pm_probability(logit, max_logit(row), row.scale, block_sum(kept ? mass : 0));
    if (won)
        *drawn = pm_drawn_with(&draw, token, probability);
}

/* Returns false, having drawn nothing, if the list overflows, as it does with many ties. */
PM_DEVICE bool block_draw_on_shortlist(const Row &row, Shortlist &list, pm_drawn *drawn)
{
    block_set_bar(row, list);
    if (!block_fill_list(row, list))
        return false;
    block_draw_sorted(row, list.sorted, block_sort_list(list, sampling_of(row).top_k), drawn);
    return true;
}

#endif
