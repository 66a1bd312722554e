/*
 * Merging short words in lockstep. In one word, each join waits for the look-ups of the last, which
 * miss the cache. So many words take one join each in a round, and their look-ups overlap. No loop
 * of a round branches on what it finds.
 */
#include "text/models/merge.h"

#include "base/cpu.h"

#define HOT static inline __attribute__((always_inline))

/* A word's nodes are its symbols, a stop, and padding up to a multiple of SEARCH_STEP. */
enum {
    SEARCH_STEP = PM_SYMBOLS_SLACK,
    MAX_NODES = 2048,
    MAX_WORDS = MAX_NODES / SEARCH_STEP,
    STOP = -1
};

/* A key is the rank of a node's merge with the next, above the low bits of its index. */
enum { INDEX_BITS = 7, INDEX_MASK = (1 << INDEX_BITS) - 1, NO_KEY = PM_NO_RANK << INDEX_BITS };
_Static_assert(PM_MAX_SHORT_WORD < 1 << INDEX_BITS, "a key must tell a word's nodes apart");

/* A word's nodes, without its stop. Their indexes differ only in the low INDEX_BITS. */
typedef struct word {
    uint32_t first, size;
} word;

/* Two neighbours whose rank is not known yet. */
typedef struct new_pair {
    int32_t left, right;
    size_t at;
    const pm_merge *place;
} new_pair;

/* Each word is a ring of nodes, closed by its stop. Joining two keeps the left. */
typedef struct pm_lockstep {
    int32_t keys[MAX_NODES], tokens[MAX_NODES], results[MAX_NODES];
    uint16_t next[MAX_NODES], previous[MAX_NODES];
    word words[MAX_WORDS], active[MAX_WORDS];
    uint16_t joins[MAX_WORDS];
    new_pair unranked[MAX_NODES];
} lockstep;

HOT void link_word(lockstep *all, word added, const int32_t *symbols)
{
    typedef uint16_t indexes __attribute__((vector_size(SEARCH_STEP * sizeof(uint16_t))));
    const indexes counting = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const size_t stop = added.first + added.size;
    for (size_t first = added.first; first <= stop; first += SEARCH_STEP, symbols += SEARCH_STEP) {
        const indexes own = counting + (uint16_t)first, next = own + 1, previous = own - 1;
        memcpy(all->tokens + first, symbols, SEARCH_STEP * sizeof *symbols);
        memcpy(all->next + first, &next, sizeof next);
        memcpy(all->previous + first, &previous, sizeof previous);
        for (size_t i = 0; i < SEARCH_STEP; i++)
            all->keys[first + i] = NO_KEY;
    }
    all->tokens[stop] = STOP;
    all->previous[added.first] = (uint16_t)stop;
}

/* Lists the word's pairs from `unranked` on, and returns their end. */
HOT new_pair *list_pairs(word added, const int32_t *symbols, new_pair *unranked)
{
    for (size_t i = 1; i < added.size; i++)
        *unranked++ = (new_pair){symbols[i - 1], symbols[i], .at = added.first + i - 1};
    return unranked;
}

HOT void rank_pairs(lockstep *all, const pm_pairs pairs, const new_pair *end)
{
    for (new_pair *pair = all->unranked; pair < end; pair++)
        __builtin_prefetch(pair->place = pm_pairs_place(&pairs, pair->left, pair->right));
    for (const new_pair *pair = all->unranked; pair < end; pair++) {
        const uint32_t rank = pm_merge_rank(pair->place, pair->left, pair->right);
        all->keys[pair->at] = (int32_t)(rank << INDEX_BITS | (pair->at & INDEX_MASK));
        all->results[pair->at] = pair->place->result;
    }
}

HOT int32_t lowest_key(const int32_t *keys, size_t count)
{
    int32_t lowest = NO_KEY;
    size_t first = 0;
    do {
#pragma GCC unroll 1 /* Unrolled, it would be vectorized across the outer loop. */
        for (size_t i = 0; i < SEARCH_STEP; i++)
            lowest = PM_MIN(lowest, keys[first + i]);
        first += SEARCH_STEP;
    } while (first < count);
    return lowest;
}

/* Lists each active word's next join, and drops the words that have none. Returns how many stay. */
HOT size_t choose_joins(lockstep *all, size_t n_active)
{
    size_t n_left = 0;
    for (size_t i = 0; i < n_active; i++) {
        const word next = all->active[i];
        const int32_t key = lowest_key(all->keys + next.first, next.size);
        all->active[n_left] = next;
        all->joins[n_left] = (uint16_t)((next.first & ~INDEX_MASK) | (key & INDEX_MASK));
        n_left += key < NO_KEY;
    }
    return n_left;
}

/* Lists the pairs that the joins make, and returns their end. */
HOT new_pair *make_joins(lockstep *all, size_t count)
{
    new_pair *unranked = all->unranked;
    for (size_t i = 0; i < count; i++) {
        const size_t at = all->joins[i], gone = all->next[at];
        const size_t before = all->previous[at], after = all->next[gone];
        const int32_t left = all->tokens[before], joined = all->results[at],
                      right = all->tokens[after];
        all->tokens[at] = joined;
        all->keys[at] = all->keys[gone] = NO_KEY;
        all->next[at] = (uint16_t)after;
        all->previous[after] = (uint16_t)at;
        *unranked = (new_pair){left, joined, .at = before};
        unranked += left != STOP;
        *unranked = (new_pair){joined, right, .at = at};
        unranked += right != STOP;
    }
    return unranked;
}

/* The result has room. */
HOT void collect(pm_merger *merger, size_t n_words, uint32_t *word_ends, uint32_t start)
{
    const lockstep *all = merger->lockstep;
    int32_t *tokens = merger->tokens.items;
    uint32_t *ends = merger->ends.items;
    size_t count = merger->tokens.count;
    for (size_t i = 0; i < n_words; start += all->words[i++].size) {
        const word done = all->words[i];
        for (size_t at = done.first; at < (size_t)done.first + done.size; count++) {
            tokens[count] = all->tokens[at];
            at = all->next[at];
            ends[count] = start + (uint32_t)(at - done.first);
        }
        word_ends[i] = (uint32_t)count;
    }
    merger->tokens.count = merger->ends.count = count;
}

/* Where a word goes when `n_nodes` are taken. */
static size_t first_node(size_t n_nodes, size_t size)
{
    const size_t first = n_nodes + -n_nodes % SEARCH_STEP;
    return (first & INDEX_MASK) + size <= INDEX_MASK ? first : (first | INDEX_MASK) + 1;
}

HOT size_t merge(pm_merger *merger, const pm_pairs *pairs, pm_symbol_words words, uint32_t start)
{
    lockstep *all = merger->lockstep;
    new_pair *unranked = all->unranked;
    size_t n_words = 0, n_nodes = 0;
    for (uint32_t at = start; n_words < words.count; at = words.ends[n_words++]) {
        const uint32_t size = words.ends[n_words] - at;
        const word added = {(uint32_t)first_node(n_nodes, size), size};
        if (size > PM_MAX_SHORT_WORD || added.first >= MAX_NODES)
            break;
        all->words[n_words] = added;
        all->active[n_words] = added;
        link_word(all, added, words.symbols + at);
        unranked = list_pairs(added, words.symbols + at, unranked);
        n_nodes = added.first + size + 1;
    }
    for (size_t n_active = n_words; n_active > 0; unranked = make_joins(all, n_active)) {
        rank_pairs(all, *pairs, unranked);
        n_active = choose_joins(all, n_active);
    }
    collect(merger, n_words, words.ends, start);
    return n_words;
}

#if defined(__x86_64__)
/* The same code, which gains most from an instruction for the lower of two keys. */
__attribute__((target("avx2,bmi"))) static size_t
merge_with_avx2(pm_merger *merger, const pm_pairs *pairs, pm_symbol_words words, uint32_t start)
{
    return merge(merger, pairs, words, start);
}
#endif

size_t pm_merge_short_words(pm_merger *merger, const pm_pairs *pairs, pm_symbol_words words,
                            uint32_t start)
{
    const size_t room = merger->tokens.count + MAX_NODES;
    if (!merger->lockstep)
        merger->lockstep = malloc(sizeof *merger->lockstep);
    if (!merger->lockstep || !PM_GROW(merger->tokens, room) || !PM_GROW(merger->ends, room))
        return 0;
#if defined(__x86_64__)
    if (pm_cpu_has_avx2())
        return merge_with_avx2(merger, pairs, words, start);
#endif
    return merge(merger, pairs, words, start);
}
