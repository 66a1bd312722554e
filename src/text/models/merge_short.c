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

typedef struct word {
    uint32_t first, size; /* Its nodes, without the stop. */
} word;

/* Each word is a ring of nodes, closed by its stop. Joining two keeps the left. */
typedef struct pm_lockstep {
    int32_t keys[MAX_NODES], tokens[MAX_NODES], results[MAX_NODES];
    uint16_t next[MAX_NODES], previous[MAX_NODES];
    uint16_t places[MAX_NODES]; /* Of each node in its word. */

    word words[MAX_WORDS], active[MAX_WORDS];
    uint16_t joins[MAX_WORDS];
    uint16_t unranked[MAX_NODES]; /* The nodes whose pair with the next is new. */
    const pm_merge *slots[MAX_NODES];
} lockstep;

static size_t nodes_for(size_t n_symbols)
{
    return (n_symbols / SEARCH_STEP + 1) * SEARCH_STEP;
}

/* Returns the new number of unranked nodes. */
HOT size_t link_word(lockstep *all, word added, const int32_t *symbols, size_t n_unranked)
{
    typedef uint16_t indexes __attribute__((vector_size(SEARCH_STEP * sizeof(uint16_t))));
    const indexes counting = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (uint16_t step = 0; step <= added.size; step += SEARCH_STEP) {
        const uint16_t first = (uint16_t)(added.first + step);
        const indexes places = counting + step, own = counting + first;
        const indexes next = own + 1, previous = own - 1;
        memcpy(all->tokens + first, symbols + step, SEARCH_STEP * sizeof *symbols);
        memcpy(all->next + first, &next, sizeof next);
        memcpy(all->previous + first, &previous, sizeof previous);
        memcpy(all->places + first, &places, sizeof places);
        memcpy(all->unranked + n_unranked + step, &own, sizeof own);
        for (size_t i = 0; i < SEARCH_STEP; i++)
            all->keys[first + i] = NO_KEY;
    }
    const uint16_t stop = (uint16_t)(added.first + added.size);
    all->tokens[stop] = STOP;
    all->previous[added.first] = stop;
    return n_unranked + PM_MAX(added.size, 1) - 1;
}

HOT void rank_pairs(lockstep *all, const pm_pairs pairs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t at = all->unranked[i];
        all->slots[i] = pm_pairs_place(&pairs, all->tokens[at], all->tokens[all->next[at]]);
        __builtin_prefetch(all->slots[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const size_t at = all->unranked[i];
        const uint32_t rank =
            pm_merge_rank(all->slots[i], all->tokens[at], all->tokens[all->next[at]]);
        all->results[at] = all->slots[i]->result;
        all->keys[at] = (int32_t)(rank << INDEX_BITS | all->places[at]);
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
        all->joins[n_left] = (uint16_t)(next.first + (key & INDEX_MASK));
        n_left += key < NO_KEY;
    }
    return n_left;
}

/* Returns the number of pairs that the joins made. */
HOT size_t make_joins(lockstep *all, size_t count)
{
    size_t n_unranked = 0;
    for (size_t i = 0; i < count; i++) {
        const uint16_t at = all->joins[i], gone = all->next[at];
        const uint16_t before = all->previous[at], after = all->next[gone];
        all->tokens[at] = all->results[at];
        all->keys[at] = all->keys[gone] = NO_KEY;
        all->next[at] = after;
        all->previous[after] = at;
        all->unranked[n_unranked] = before;
        n_unranked += all->tokens[before] != STOP;
        all->unranked[n_unranked] = at;
        n_unranked += all->tokens[after] != STOP;
    }
    return n_unranked;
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

HOT size_t merge(pm_merger *merger, const pm_pairs *pairs, pm_symbol_words words, uint32_t start)
{
    lockstep *all = merger->lockstep;
    size_t n_words = 0, n_nodes = 0, n_unranked = 0;
    for (uint32_t at = start; n_words < words.count; at = words.ends[n_words++]) {
        const size_t size = words.ends[n_words] - at;
        if (size > PM_MAX_SHORT_WORD || n_nodes + nodes_for(size) > MAX_NODES)
            break;
        const word added = (word){(uint32_t)n_nodes, (uint32_t)size};
        all->words[n_words] = added;
        all->active[n_words] = added;
        n_unranked = link_word(all, added, words.symbols + at, n_unranked);
        n_nodes += nodes_for(size);
    }
    for (size_t n_active = n_words; n_active > 0; n_unranked = make_joins(all, n_active)) {
        rank_pairs(all, *pairs, n_unranked);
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
