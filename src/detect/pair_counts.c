#include "detect/pair_counts.h"

#include "detect/exclusions.h"

#include <stdlib.h>

static size_t room(const pm_tally *tally)
{
    return tally->n_slots / 4 * 3;
}

/* The pair's entry, or the free slot where it belongs. Its low half is only the context's hash. */
static pm_tally_entry *find(const pm_tally *tally, uint64_t pair)
{
    const size_t mask = tally->n_slots - 1;
    size_t slot = (pair >> 32) & mask;
    while (tally->slots[slot].count && tally->slots[slot].pair != pair)
        slot = (slot + 1) & mask;
    return &tally->slots[slot];
}

bool pm_tally_init(pm_tally *tally, size_t max_memory)
{
    const size_t n_slots = PM_MIN_TALLY_MEMORY / sizeof *tally->slots;
    *tally = (pm_tally){calloc(n_slots, sizeof *tally->slots), n_slots, 0, max_memory, 0};
    return tally->slots;
}

static bool grow(pm_tally *tally)
{
    pm_tally larger = *tally;
    larger.n_slots *= 2;
    larger.slots = calloc(larger.n_slots, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < tally->n_slots; i++)
        if (tally->slots[i].count)
            *find(&larger, tally->slots[i].pair) = tally->slots[i];
    free(tally->slots);
    *tally = larger;
    return true;
}

/* The least power of two such that the pairs counted that often fill at most half the room. */
static uint64_t least_kept_count(const pm_tally *tally)
{
    size_t by_magnitude[32] = {0};
    for (size_t i = 0; i < tally->n_slots; i++)
        if (tally->slots[i].count)
            by_magnitude[31 - __builtin_clz(tally->slots[i].count)]++;
    int magnitude = 0;
    for (size_t kept = tally->n_used; kept > room(tally) / 2; magnitude++)
        kept -= by_magnitude[magnitude];
    return UINT64_C(1) << magnitude;
}

/* Works in place: going round from a free slot, each survivor can only move towards its home. */
static void forget_the_rarest(pm_tally *tally)
{
    const uint64_t least = least_kept_count(tally);
    size_t start = 0;
    while (tally->slots[start].count)
        start++;
    for (size_t i = 1; i < tally->n_slots; i++) {
        pm_tally_entry *slot = &tally->slots[(start + i) & (tally->n_slots - 1)];
        const pm_tally_entry entry = *slot;
        slot->count = 0;
        if (entry.count >= least) {
            *find(tally, entry.pair) = entry;
        } else if (entry.count) {
            tally->n_used--;
            tally->n_forgotten++;
        }
    }
}

bool pm_tally_add(pm_tally *tally, uint64_t pair, uint32_t text)
{
    if (tally->n_used == room(tally)) {
        /* While it grows, the old table and one twice its size are both in memory. */
        const bool may_grow = tally->n_slots <= tally->max_memory / 3 / sizeof *tally->slots &&
                              tally->n_slots < PM_MAX_EXCLUSIONS;
        if (!may_grow)
            forget_the_rarest(tally);
        else if (!grow(tally))
            return false;
    }
    pm_tally_entry *entry = find(tally, pair);
    if (!entry->count) {
        *entry = (pm_tally_entry){pair, 1, text};
        tally->n_used++;
    } else if (entry->last_text != text && entry->count < UINT32_MAX) {
        entry->count++;
        entry->last_text = text;
    }
    return true;
}

uint32_t pm_tally_count(const pm_tally *tally, uint64_t pair)
{
    return find(tally, pair)->count;
}
