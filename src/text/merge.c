#include "text/merge.h"

/* A token in a list that is linked by index. Merging keeps the left node. */
typedef struct pm_merge_node {
    int32_t token;
    uint32_t rank; /* Of the merge with the next node. */
    uint32_t previous, next;
} node;

enum { SHORT_BITS = 6, SHORT_WORD = 1 << SHORT_BITS, FIRST_WINDOW = 1024 };

/* A slot holds a rank, below enough of the pair's hash to settle most misses by itself. */
enum { RANK_BITS = 24 };
static const uint64_t empty_slot = UINT64_MAX;

static uint64_t hash_pair(int32_t left, int32_t right)
{
    return ((uint64_t)left << PM_ID_BITS | (uint64_t)right) * 0x9E3779B97F4A7C15u;
}

static inline uint64_t *slot_for(const pm_merges *merges, int32_t left, int32_t right)
{
    const uint64_t hash = hash_pair(left, right);
    const size_t mask = ((size_t)1 << merges->slot_bits) - 1;
    for (size_t at = hash >> (64 - merges->slot_bits);; at++) {
        uint64_t *slot = &merges->slots[at & mask];
        if (*slot == empty_slot)
            return slot;
        if ((*slot ^ hash) >> RANK_BITS)
            continue;
        const pm_merge *merge = &merges->by_rank.items[*slot & PM_NO_RANK];
        if (merge->left == left && merge->right == right)
            return slot;
    }
}

static uint32_t rank_of(const pm_merges *merges, int32_t left, int32_t right)
{
    return *slot_for(merges, left, right) & PM_NO_RANK;
}

bool pm_merges_init(pm_merges *merges, size_t count)
{
    merges->slot_bits = pm_table_bits(count);
    const size_t size = sizeof *merges->slots << merges->slot_bits;
    merges->slots = malloc(size);
    if (merges->slots)
        memset(merges->slots, 0xFF, size);
    return merges->slots && PM_GROW(merges->by_rank, count);
}

void pm_merges_release(pm_merges *merges)
{
    free(merges->by_rank.items);
    free(merges->slots);
}

void pm_merges_add(pm_merges *merges, pm_merge merge)
{
    const uint64_t hash = hash_pair(merge.left, merge.right);
    *slot_for(merges, merge.left, merge.right) =
        hash >> RANK_BITS << RANK_BITS | merges->by_rank.count;
    merges->by_rank.items[merges->by_rank.count++] = merge;
}

void pm_merger_release(pm_merger *merger)
{
    free(merger->tokens.items);
    free(merger->ends.items);
    free(merger->nodes.items);
    free(merger->heap.items);
}

/* Node `count` closes the list. */
static void link_nodes(node *nodes, const pm_merges *merges, const int32_t *symbols, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const bool is_last = i + 1 == count;
        const uint32_t rank = is_last ? PM_NO_RANK : rank_of(merges, symbols[i], symbols[i + 1]);
        nodes[i] = (node){symbols[i], rank, i - 1, i + 1};
    }
}

/* Joins node `at` to the next one, and ranks the two new pairs. */
static inline void join(node *nodes, uint32_t count, const pm_merges *merges, uint32_t at)
{
    node *left = &nodes[at], *right = &nodes[left->next];
    left->token = merges->by_rank.items[left->rank].result;
    left->next = right->next;
    left->rank = right->rank = PM_NO_RANK;
    nodes[left->next].previous = at;
    if (left->next < count)
        left->rank = rank_of(merges, left->token, nodes[left->next].token);
    if (at > 0)
        nodes[left->previous].rank = rank_of(merges, nodes[left->previous].token, left->token);
}

/* For a few symbols, looking at them all beats keeping a heap. */
static void merge_by_search(node *nodes, uint32_t count, const pm_merges *merges)
{
    for (;;) {
        uint32_t best = (uint32_t)PM_NO_RANK << SHORT_BITS;
        for (uint32_t i = 0; i < count; i++)
            best = PM_MIN(best, nodes[i].rank << SHORT_BITS | i);
        if (best >> SHORT_BITS == PM_NO_RANK)
            return;
        join(nodes, count, merges, best % SHORT_WORD);
    }
}

static size_t heap_push(uint64_t *heap, size_t size, const node *nodes, uint32_t index)
{
    if (nodes[index].rank == PM_NO_RANK)
        return size;
    const uint64_t entry = (uint64_t)nodes[index].rank << 32 | index;
    size_t at = size;
    for (; at > 0 && heap[(at - 1) / 2] > entry; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
    return size + 1;
}

static size_t heap_pop(uint64_t *heap, size_t size)
{
    const uint64_t last = heap[--size];
    size_t at = 0;
    for (size_t child = 1; child < size; child = 2 * at + 1) {
        child += heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return size;
}

/* Each join takes one entry and adds at most two, so the heap needs room for 2 * count. */
static void merge_by_heap(node *nodes, uint32_t count, const pm_merges *merges, uint64_t *heap)
{
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++)
        size = heap_push(heap, size, nodes, i);
    while (size > 0) {
        const uint32_t at = (uint32_t)heap[0], rank = (uint32_t)(heap[0] >> 32);
        size = heap_pop(heap, size);
        if (nodes[at].rank != rank)
            continue; /* The pair has changed since. */
        join(nodes, count, merges, at);
        size = heap_push(heap, size, nodes, at);
        if (at > 0)
            size = heap_push(heap, size, nodes, nodes[at].previous);
    }
}

/* Leaves the merged symbols in `merger->nodes`. */
static bool merge_window(pm_merger *merger, const pm_merges *merges, const int32_t *symbols,
                         size_t count)
{
    if (!PM_GROW(merger->nodes, count + 1) || !PM_GROW(merger->heap, 2 * count))
        return false;
    link_nodes(merger->nodes.items, merges, symbols, (uint32_t)count);
    if (count <= SHORT_WORD)
        merge_by_search(merger->nodes.items, (uint32_t)count, merges);
    else
        merge_by_heap(merger->nodes.items, (uint32_t)count, merges, merger->heap.items);
    return true;
}

typedef enum outcome { MERGED, WINDOW_TOO_SMALL, NO_MEMORY } outcome;

/*
 * Merges a long word a window at a time, and still exactly. A sequence of tokens is the right one
 * if each two neighbours, merged on their own, give themselves again: the first merge to cross a
 * boundary in the whole would also cross it in that pair. Neighbours from one window are such
 * pairs, so it is enough that each window starts with the last token kept from the one before.
 * The tokens near a window's end are not kept, as they are the likeliest to change.
 */
static outcome merge_windows(pm_merger *merger, const pm_merges *merges, const int32_t *symbols,
                             size_t count, size_t window)
{
    merger->tokens.count = merger->ends.count = 0;
    for (size_t start = 0, done = 0; done < count;) {
        const size_t size = PM_MIN(window, count - start);
        const size_t kept = start + size == count ? size : size - size / 8;
        if (!merge_window(merger, merges, symbols + start, size))
            return NO_MEMORY;
        const node *nodes = merger->nodes.items;
        if (done > 0 && start + nodes[0].next != done)
            return WINDOW_TOO_SMALL;

        const size_t first = done - start;
        size_t last = 0;
        for (size_t at = first; at < kept && nodes[at].next <= kept; at = nodes[at].next) {
            last = at;
            done = start + nodes[at].next;
            if (!PM_PUSH(merger->tokens, nodes[at].token) || !PM_PUSH(merger->ends, (uint32_t)done))
                return NO_MEMORY;
        }
        if (done == start + first)
            return WINDOW_TOO_SMALL;
        start += last;
    }
    return MERGED;
}

bool pm_merge_symbols(pm_merger *merger, const pm_merges *merges, const int32_t *symbols,
                      size_t count)
{
    outcome result = WINDOW_TOO_SMALL;
    for (size_t window = FIRST_WINDOW; result == WINDOW_TOO_SMALL; window *= 4)
        result = merge_windows(merger, merges, symbols, count, window);
    return result == MERGED;
}
