/*
 * Byte-pair merging. The rule: of all neighbours that have a merge, join the pair of lowest rank,
 * the leftmost one on a tie, and repeat.
 */
#ifndef PM_TEXT_MODELS_MERGE_H
#define PM_TEXT_MODELS_MERGE_H

#include "text/models/pairs.h"

/* Working memory, which starts zeroed, and the result of the latest pm_merge_symbols. */
typedef struct pm_merger {
    PM_ARRAY(int32_t) tokens;
    PM_ARRAY(uint32_t) ends; /* For each token, the index just past its last symbol. */
    PM_ARRAY(struct pm_merge_node) nodes;
    PM_ARRAY(int32_t) keys;
    PM_ARRAY(uint64_t) heap;
} pm_merger;

void pm_merger_release(pm_merger *merger);

/* Merges fewer than 2^31 symbols, in close to linear time. False if memory ran out. */
bool pm_merge_symbols(pm_merger *merger, const pm_pairs *pairs, const int32_t *symbols,
                      size_t count);

#endif
