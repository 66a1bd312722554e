/* Merging one word of any length, with a heap. */
#include "text/models/merge.h"

/* A token in a list that is linked by index. Merging keeps the left node. */
typedef struct pm_merge_node {
    int32_t token;
    int32_t result; /* Of the merge with the next node, */
    uint32_t rank;  /* and its rank. */
    uint32_t previous, next;
} node;

enum { FIRST_WINDOW = 1024 };

/* The symbols take nodes 1 to `count`, between two that merge with nothing. */
typedef struct list {
    pm_pairs pairs;
    node *nodes;
    uint32_t count;
} list;

static inline void rank_pair(const list *word, uint32_t left, uint32_t right)
{
    const pm_merge merge =
        pm_pairs_find(&word->pairs, word->nodes[left].token, word->nodes[right].token);
    word->nodes[left].result = merge.result;
    word->nodes[left].rank = merge.rank;
}

static inline void link_nodes(const list *word, const int32_t *symbols)
{
    word->nodes[0] = word->nodes[word->count + 1] = (node){.token = -1};
    for (uint32_t i = 1; i <= word->count; i++)
        word->nodes[i] = (node){.token = symbols[i - 1], .previous = i - 1, .next = i + 1};
    for (uint32_t i = 1; i <= word->count; i++)
        rank_pair(word, i, i + 1);
}

/* Joins node `at` to the next one, and ranks the two new pairs. */
static inline void join(const list *word, uint32_t at)
{
    node *left = &word->nodes[at];
    word->nodes[left->next].rank = PM_NO_RANK;
    left->token = left->result;
    left->next = word->nodes[left->next].next;
    word->nodes[left->next].previous = at;
    rank_pair(word, at, left->next);
    rank_pair(word, left->previous, at);
}

static size_t heap_push(uint64_t *heap, size_t size, const list *word, uint32_t index)
{
    if (word->nodes[index].rank == PM_NO_RANK)
        return size;
    const uint64_t entry = (uint64_t)word->nodes[index].rank << 32 | index;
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
static void merge_by_heap(const list *word, uint64_t *heap)
{
    size_t size = 0;
    for (uint32_t i = 1; i < word->count; i++)
        size = heap_push(heap, size, word, i);
    while (size > 0) {
        const uint32_t at = (uint32_t)heap[0];
        const uint32_t rank = (uint32_t)(heap[0] >> 32);
        size = heap_pop(heap, size);
        if (word->nodes[at].rank != rank)
            continue; /* The pair has changed since. */
        join(word, at);
        size = heap_push(heap, size, word, at);
        size = heap_push(heap, size, word, word->nodes[at].previous);
    }
}

/* Leaves the merged symbols in `merger->nodes`. */
static bool merge_window(pm_merger *merger, const pm_pairs *pairs, const int32_t *symbols,
                         size_t count)
{
    if (!PM_GROW(merger->nodes, count + 2) || !PM_GROW(merger->heap, 2 * count))
        return false;
    const list word = {*pairs, merger->nodes.items, (uint32_t)count};
    link_nodes(&word, symbols);
    merge_by_heap(&word, merger->heap.items);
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
static outcome merge_windows(pm_merger *merger, const pm_pairs *pairs, const int32_t *symbols,
                             size_t word_start, size_t end, size_t window)
{
    for (size_t start = word_start, done = word_start; done < end;) {
        const size_t size = PM_MIN(window, end - start);
        const size_t kept = start + size == end ? size : size - size / 8;
        if (!merge_window(merger, pairs, symbols + start, size))
            return NO_MEMORY;
        /* Node i starts at symbol start + i - 1. */
        const node *nodes = merger->nodes.items;
        const size_t first = done - start + 1;
        if (done > word_start && nodes[1].next != first)
            return WINDOW_TOO_SMALL;
        size_t last = 0;
        for (size_t at = first; at <= kept && nodes[at].next - 1 <= kept; at = nodes[at].next) {
            last = at;
            done = start + nodes[at].next - 1;
            if (!PM_PUSH(merger->tokens, nodes[at].token) || !PM_PUSH(merger->ends, (uint32_t)done))
                return NO_MEMORY;
        }
        if (last == 0)
            return WINDOW_TOO_SMALL;
        start += last - 1;
    }
    return MERGED;
}

bool pm_merge_long_word(pm_merger *merger, const pm_pairs *pairs, const int32_t *symbols,
                        uint32_t start, uint32_t end)
{
    const size_t n_earlier = merger->tokens.count;
    outcome result = WINDOW_TOO_SMALL;
    for (size_t window = FIRST_WINDOW; result == WINDOW_TOO_SMALL; window *= 4) {
        merger->tokens.count = merger->ends.count = n_earlier;
        result = merge_windows(merger, pairs, symbols, start, end, window);
    }
    return result == MERGED;
}
