#include "text/models/merge.h"

void pm_merger_release(pm_merger *merger)
{
    free(merger->tokens.items);
    free(merger->ends.items);
    free(merger->lockstep);
    free(merger->nodes.items);
    free(merger->heap.items);
}

bool pm_merge_words(pm_merger *merger, const pm_pairs *pairs, pm_symbol_words words)
{
    merger->tokens.count = merger->ends.count = 0;
    for (uint32_t start = 0; words.count > 0;) {
        size_t n_merged = 1;
        if (words.ends[0] - start <= PM_MAX_SHORT_WORD)
            n_merged = pm_merge_short_words(merger, pairs, words, start);
        else if (pm_merge_long_word(merger, pairs, words.symbols, start, words.ends[0]))
            words.ends[0] = (uint32_t)merger->tokens.count;
        else
            n_merged = 0;
        if (n_merged == 0)
            return false;
        words.ends += n_merged;
        words.count -= n_merged;
        start = merger->ends.count > 0 ? merger->ends.items[merger->ends.count - 1] : 0;
    }
    return true;
}
