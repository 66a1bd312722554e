#include "text/models/merge.h"
#include "support/dice.h"
#include "support/fixtures.h"

enum { LONGEST = 6000 };

static const pm_merge *merge_of(const pm_merge *merges, size_t n_merges, int32_t left,
                                int32_t right)
{
    for (size_t i = n_merges; i-- > 0;)
        if (merges[i].left == left && merges[i].right == right)
            return &merges[i];
    return NULL;
}

/* The rule as it is stated. Merges in place, and returns the number of tokens. */
static size_t merge_plainly(const pm_merge *merges, size_t n_merges, int32_t *tokens, size_t count)
{
    static const pm_merge *next[LONGEST];
    for (size_t i = 0; i + 1 < count; i++)
        next[i] = merge_of(merges, n_merges, tokens[i], tokens[i + 1]);
    for (;; count--) {
        size_t best = count;
        for (size_t i = 0; i + 1 < count; i++)
            if (next[i] && (best == count || next[i]->rank < next[best]->rank))
                best = i;
        if (best == count)
            return count;
        tokens[best] = next[best]->result;
        for (size_t i = best + 1; i + 1 < count; i++) {
            tokens[i] = tokens[i + 1];
            next[i] = next[i + 1];
        }
        for (size_t i = best ? best - 1 : 0; i <= best && i + 2 < count; i++)
            next[i] = merge_of(merges, n_merges, tokens[i], tokens[i + 1]);
    }
}

static void check(const pm_merge *merges, size_t n_merges, int32_t *symbols, size_t count)
{
    pm_pairs pairs = {0};
    pm_merger merger = {0};
    MUST(pm_pairs_build(&pairs, merges, n_merges, &error));
    cr_assert(pm_merge_symbols(&merger, &pairs, symbols, count));
    const size_t n_tokens = merge_plainly(merges, n_merges, symbols, count);
    cr_assert_eq(merger.tokens.count, n_tokens, "for %zu symbols", count);
    cr_assert_arr_eq(merger.tokens.items, symbols, n_tokens * sizeof *symbols);
    cr_assert_eq(merger.ends.items[n_tokens - 1], count);
    pm_merger_release(&merger);
    pm_pairs_release(&pairs);
}

Test(merge, follows_the_rule_at_every_length)
{
    static const size_t lengths[] = {1, 2, 8, 9, 10, 17, 127, 128, 129, 1023, 1024, 1025, 2500};
    static int32_t symbols[LONGEST];
    dice from = {1};
    for (int trial = 0; trial < 130; trial++) {
        /* Tokens 0 to 2 are symbols. A pair may come twice, or before its parts can exist. */
        pm_merge merges[60];
        for (int32_t i = 0; i < (int32_t)PM_COUNT(merges); i++) {
            const int32_t known = 5 + roll(&from, i + 1);
            merges[i] = (pm_merge){roll(&from, known), roll(&from, known), 3 + i, (uint32_t)i};
        }
        const size_t count = lengths[(size_t)trial % PM_COUNT(lengths)];
        for (size_t i = 0; i < count; i++)
            symbols[i] = roll(&from, 3);
        check(merges, PM_COUNT(merges), symbols, count);
    }
}

Test(merge, lets_the_last_symbol_decide_the_first_token)
{
    /* Every two neighbours merge, the rightmost first, so that no window short of all will do. */
    static pm_merge merges[LONGEST];
    static int32_t symbols[LONGEST];
    for (int32_t count = LONGEST - 1; count <= LONGEST; count++) {
        for (int32_t i = 0; i < count; i++) {
            symbols[i] = i;
            merges[i] = (pm_merge){count - i - 1, count - i, LONGEST + 1 + i, (uint32_t)i};
        }
        check(merges, (size_t)count, symbols, (size_t)count);
    }
}

Test(pairs, hold_every_merge_and_no_other)
{
    enum { SIDE = 400 };
    static pm_merge merges[SIDE * SIDE];
    for (size_t count = 0; count <= PM_COUNT(merges); count += 1 + count / 2) {
        for (int32_t i = 0; i < (int32_t)count; i++)
            merges[i] = (pm_merge){i / SIDE, i % SIDE, i, (uint32_t)i};
        pm_pairs pairs = {0};
        MUST(pm_pairs_build(&pairs, merges, count, &error));
        size_t wrong = 0;
        for (int32_t i = 0; i < SIDE * SIDE; i++)
            wrong += pm_pairs_find(&pairs, i / SIDE, i % SIDE).rank !=
                     (uint32_t)((size_t)i < count ? i : PM_NO_RANK);
        cr_assert_eq(wrong, 0, "with %zu merges", count);
        pm_pairs_release(&pairs);
    }
}
