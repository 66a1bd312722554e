/* Finding a cutoff among collected tokens without sorting them. */
#ifndef PM_SAMPLING_SELECT_H
#define PM_SAMPLING_SELECT_H

#include "sampling/rules.h"

typedef struct pm_candidate {
    pm_rank rank;
    uint64_t weight; /* 1 for top-k, the mass for top-p */
} pm_candidate;

/*
 * Moves to the front the shortest prefix, by rank, that weighs at least `target`, and gives its
 * length: `count` if all together weigh less. Unless it is all, its last member is its last by
 * rank. `target` is above 0. Takes expected linear time.
 */
size_t pm_select(pm_candidate *candidates, size_t count, uint64_t target);

#endif
