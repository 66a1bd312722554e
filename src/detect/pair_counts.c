#include "detect/pair_counts.h"

#include "detect/exclusions.h"

#include <stdlib.h>

static size_t room(const pm_pair_counts *counts)
{
    return counts->n_slots / 4 * 3;
}

/* The pair's entry, or the free slot where it belongs. Its low half is only the context's hash. */
static pm_pair_count *find(const pm_pair_counts *counts, uint64_t pair)
{
    const size_t mask = counts->n_slots - 1;
    size_t slot = (pair >> 32) & mask;
    while (counts->slots[slot].count && counts->slots[slot].pair != pair)
        slot = (slot + 1) & mask;
    return &counts->slots[slot];
}

bool pm_pair_counts_init(pm_pair_counts *counts, size_t max_memory)
{
    const size_t n_slots = PM_MIN_PAIR_COUNTS_MEMORY / sizeof *counts->slots;
    *counts = (pm_pair_counts){calloc(n_slots, sizeof *counts->slots), n_slots, 0, max_memory, 0};
    return counts->slots;
}

static bool grow(pm_pair_counts *counts)
{
    pm_pair_counts larger = *counts;
    larger.n_slots *= 2;
    larger.slots = calloc(larger.n_slots, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < counts->n_slots; i++)
        if (counts->slots[i].count)
            *find(&larger, counts->slots[i].pair) = counts->slots[i];
    free(counts->slots);
    *counts = larger;
    return true;
}

/* The least power of two such that the pairs counted that often fill at most half the room. */
static uint64_t least_kept_count(const pm_pair_counts *counts)
{
    size_t by_magnitude[32] = {0};
    for (size_t i = 0; i < counts->n_slots; i++)
        if (counts->slots[i].count)
            by_magnitude[31 - __builtin_clz(counts->slots[i].count)]++;
    int magnitude = 0;
    for (size_t kept = counts->n_used; kept > room(counts) / 2; magnitude++)
        kept -= by_magnitude[magnitude];
    return UINT64_C(1) << magnitude;
}

/* Works in place: going round from a free slot, each survivor can only move towards its home. */
static void forget_the_rarest(pm_pair_counts *counts)
{
    const uint64_t least = least_kept_count(counts);
    size_t start = 0;
    while (counts->slots[start].count)
        start++;
    for (size_t i = 1; i < counts->n_slots; i++) {
        pm_pair_count *slot = &counts->slots[(start + i) & (counts->n_slots - 1)];
        const pm_pair_count entry = *slot;
        slot->count = 0;
        if (entry.count >= least) {
            *find(counts, entry.pair) = entry;
        } else if (entry.count) {
            counts->n_used--;
            counts->n_forgotten++;
        }
    }
}

bool pm_pair_counts_add(pm_pair_counts *counts, uint64_t pair, uint32_t text)
{
    if (counts->n_used == room(counts)) {
        /* While it grows, the old table and one twice its size are both in memory. */
        const bool may_grow = counts->n_slots <= counts->max_memory / 3 / sizeof *counts->slots &&
                              counts->n_slots < PM_MAX_EXCLUSIONS;
        if (!may_grow)
            forget_the_rarest(counts);
        else if (!grow(counts))
            return false;
    }
    pm_pair_count *entry = find(counts, pair);
    if (!entry->count) {
        *entry = (pm_pair_count){pair, 1, text};
        counts->n_used++;
    } else if (entry->last_text != text && entry->count < UINT32_MAX) {
        entry->count++;
        entry->last_text = text;
    }
    return true;
}

uint32_t pm_pair_counts_get(const pm_pair_counts *counts, uint64_t pair)
{
    return find(counts, pair)->count;
}
