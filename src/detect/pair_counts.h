/* How many texts hold each pair, within a budget of memory. Counts may fall short, never over. */
#ifndef PM_DETECT_PAIR_COUNTS_H
#define PM_DETECT_PAIR_COUNTS_H

#include "base/portable.h"

#define PM_MIN_PAIR_COUNTS_MEMORY 16384

typedef struct pm_pair_count {
    uint64_t pair;
    uint32_t count;     /* 0 marks a free slot */
    uint32_t last_text; /* so that a text counts once */
} pm_pair_count;

typedef struct pm_pair_counts {
    pm_pair_count *slots; /* the owner frees them */
    size_t n_slots;       /* a power of two */
    size_t n_used;
    size_t max_memory;
    uint64_t n_forgotten;
} pm_pair_counts;

/* False without memory. `max_memory` is at least PM_MIN_PAIR_COUNTS_MEMORY. */
bool pm_pair_counts_init(pm_pair_counts *counts, size_t max_memory);

/* When the table is full and may not grow, the rarest pairs are forgotten. False without memory. */
bool pm_pair_counts_add(pm_pair_counts *counts, uint64_t pair, uint32_t text);

uint32_t pm_pair_counts_get(const pm_pair_counts *counts, uint64_t pair);

/* Fetches the slot that a later call will need. */
static inline void pm_pair_counts_prefetch(const pm_pair_counts *counts, uint64_t pair)
{
    __builtin_prefetch(&counts->slots[(pair >> 32) & (counts->n_slots - 1)]);
}

#endif
