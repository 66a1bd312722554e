/* Tokens by their characters, for finding all that start at one place in a text. */
#ifndef PM_TEXT_MODELS_TRIE_H
#define PM_TEXT_MODELS_TRIE_H

#include "base/hash.h"
#include "text/models/vocabulary.h"

enum { PM_TRIE_ROOT = 0 };

/* From one node to the next, by one character. */
typedef struct pm_trie_edge {
    uint32_t parent, code;
    uint32_t child; /* PM_TRIE_ROOT in an empty slot. */
    int32_t token;  /* That ends at the child, or PM_NO_ID. */
} pm_trie_edge;

/* A hash table of edges. It starts zeroed, and needs one pm_trie_add before any search. */
typedef struct pm_trie {
    pm_trie_edge *slots;
    int slot_bits;
    uint32_t n_edges;
} pm_trie;

/* Of two tokens with one spelling, the later counts. False if memory ran out. */
bool pm_trie_add(pm_trie *trie, pm_slice spelling, int32_t id);
void pm_trie_release(pm_trie *trie);

/* The edge, or the empty slot where it belongs. */
static inline pm_trie_edge *pm_trie_find(const pm_trie *trie, uint32_t parent, uint32_t code)
{
    const size_t mask = ((size_t)1 << trie->slot_bits) - 1;
    for (size_t at = ((uint64_t)code << 32 | parent) * PM_GOLDEN >> (64 - trie->slot_bits);; at++) {
        pm_trie_edge *edge = &trie->slots[at & mask];
        if (edge->child == PM_TRIE_ROOT || (edge->parent == parent && edge->code == code))
            return edge;
    }
}

#endif
