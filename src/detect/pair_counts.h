/* How many texts hold each pair, within a budget of memory. Counts may fall short, never over. */
#ifndef PM_DETECT_PAIR_COUNTS_H
#define PM_DETECT_PAIR_COUNTS_H

#include "base/portable.h"

#define PM_MIN_TALLY_MEMORY 16384

typedef struct pm_tally_entry {
    uint64_t pair;
    uint32_t count;     /* 0 marks a free slot */
    uint32_t last_text; /* so that a text counts once */
} pm_tally_entry;

typedef struct pm_tally {
    pm_tally_entry *slots; /* the owner frees them */
    size_t n_slots;        /* a power of two */
    size_t n_used;
    size_t max_memory;
    uint64_t n_forgotten;
} pm_tally;

/* False without memory. `max_memory` is at least PM_MIN_TALLY_MEMORY. */
bool pm_tally_init(pm_tally *tally, size_t max_memory);

/* When the table is full and may not grow, the rarest pairs are forgotten. False without memory. */
bool pm_tally_add(pm_tally *tally, uint64_t pair, uint32_t text);

uint32_t pm_tally_count(const pm_tally *tally, uint64_t pair);

/* Fetches the slot that a later call will need. */
static inline void pm_tally_prefetch(const pm_tally *tally, uint64_t pair)
{
    __builtin_prefetch(&tally->slots[(pair >> 32) & (tally->n_slots - 1)]);
}

#endif
