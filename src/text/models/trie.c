#include "text/models/trie.h"

#include "base/utf8.h"

/* Keeps the table at most half full with `extra` more edges. */
static bool make_room(pm_trie *trie, size_t extra)
{
    const size_t n_slots = trie->slots ? (size_t)1 << trie->slot_bits : 0;
    if (2 * (trie->n_edges + extra) < n_slots)
        return true;
    pm_trie grown = {NULL, pm_table_bits(trie->n_edges + extra + 1), trie->n_edges};
    const size_t size = sizeof(pm_trie_edge) << grown.slot_bits;
    grown.slots = pm_table_alloc(size);
    if (!grown.slots)
        return false;
    memset(grown.slots, 0, size);
    for (size_t i = 0; i < n_slots; i++) {
        const pm_trie_edge edge = trie->slots[i];
        if (edge.child != PM_TRIE_ROOT)
            *pm_trie_find(&grown, edge.parent, edge.code) = edge;
    }
    free(trie->slots);
    *trie = grown;
    return true;
}

bool pm_trie_add(pm_trie *trie, pm_slice spelling, int32_t id)
{
    if (!make_room(trie, spelling.size))
        return false;
    uint32_t node = PM_TRIE_ROOT;
    for (size_t at = 0; at < spelling.size;) {
        const pm_char c = pm_char_at(spelling.data + at);
        pm_trie_edge *edge = pm_trie_find(trie, node, c.code);
        if (edge->child == PM_TRIE_ROOT)
            *edge = (pm_trie_edge){node, c.code, ++trie->n_edges, PM_NO_ID};
        node = edge->child;
        at += c.size;
        if (at == spelling.size)
            edge->token = id;
    }
    return true;
}

void pm_trie_release(pm_trie *trie)
{
    free(trie->slots);
}
