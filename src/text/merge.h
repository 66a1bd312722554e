/*
 * Byte-pair merging. The rule: of all neighbours that have a merge, join the pair of lowest rank,
 * the leftmost one on a tie, and repeat.
 */
#ifndef PM_TEXT_MERGE_H
#define PM_TEXT_MERGE_H

#include "text/vocabulary.h"

/* The rank of a pair that does not merge. Real ranks are lower. */
enum { PM_NO_RANK = (1 << 24) - 1 };

typedef struct pm_merge {
    int32_t left, right, result;
} pm_merge;

typedef struct pm_merges {
    PM_VECTOR(pm_merge) by_rank;
    uint64_t *slots; /* A hash table from pairs to ranks. */
    int slot_bits;
} pm_merges;

/* Prepares a zeroed table for at most `count` merges. */
bool pm_merges_init(pm_merges *merges, size_t count);
void pm_merges_release(pm_merges *merges);

/* Adds the merge of the next rank. It replaces an earlier one of the same pair. */
void pm_merges_add(pm_merges *merges, pm_merge merge);

/* Working memory, which starts zeroed, and the result of the latest pm_merge_symbols. */
typedef struct pm_merger {
    PM_VECTOR(int32_t) tokens;
    PM_VECTOR(uint32_t) ends; /* For each token, the index just past its last symbol. */
    PM_VECTOR(struct pm_merge_node) nodes;
    PM_VECTOR(uint64_t) heap;
} pm_merger;

void pm_merger_release(pm_merger *merger);

/* Merges fewer than 2^31 symbols, in close to linear time. False if memory ran out. */
bool pm_merge_symbols(pm_merger *merger, const pm_merges *merges, const int32_t *symbols,
                      size_t count);

#endif
