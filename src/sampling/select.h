/* Finding a cutoff among collected tokens without sorting them. */
#ifndef PM_SAMPLING_SELECT_H
#define PM_SAMPLING_SELECT_H

#include "sampling/rules.h"

typedef struct pm_candidate {
    pm_rank rank;
    uint64_t weight; /* 1 for top-k, the mass for top-p */
} pm_candidate;

/*
 * The last rank of the shortest prefix that weighs at least `target`, or 0 if all together weigh
 * less. `target` is above 0. Reorders the candidates, in expected linear time.
 */
pm_rank pm_select(pm_candidate *candidates, size_t count, uint64_t target);

#endif
