/*
 * Byte-pair merging. The rule: of all neighbours that have a merge, join the pair of lowest rank,
 * the leftmost one on a tie, and repeat.
 */
#ifndef PM_TEXT_MODELS_MERGE_H
#define PM_TEXT_MODELS_MERGE_H

#include "text/models/pairs.h"

/* Working memory, which starts zeroed, and the result of the latest pm_merge_words. */
typedef struct pm_merger {
    PM_ARRAY(int32_t) tokens;
    PM_ARRAY(uint32_t) ends; /* For each token, the index just past its last symbol. */

    struct pm_lockstep *lockstep;
    PM_ARRAY(struct pm_merge_node) nodes;
    PM_ARRAY(uint64_t) heap;
} pm_merger;

enum { PM_SYMBOLS_SLACK = 16 };

/* Words that lie end to end, with fewer than 2^32 symbols in all. A word may have none. */
typedef struct pm_symbol_words {
    const int32_t *symbols; /* With room for PM_SYMBOLS_SLACK more, which may be read. */
    uint32_t *ends; /* Of each word: among the symbols, and once it is merged, among the tokens. */
    size_t count;
} pm_symbol_words;

void pm_merger_release(pm_merger *merger);

/* Merges each word on its own, in close to linear time. False if memory ran out. */
bool pm_merge_words(pm_merger *merger, const pm_pairs *pairs, pm_symbol_words words);

/* ---- The two ways to merge. Each appends to the result; `start` is the first word's. ---- */

enum { PM_MAX_SHORT_WORD = 127 };

/* Merges as many short words as it can at once, and returns their number; 0 if memory ran out. */
size_t pm_merge_short_words(pm_merger *merger, const pm_pairs *pairs, pm_symbol_words words,
                            uint32_t start);

bool pm_merge_long_word(pm_merger *merger, const pm_pairs *pairs, const int32_t *symbols,
                        uint32_t start, uint32_t end);

#endif
