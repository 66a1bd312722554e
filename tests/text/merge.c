#include "text/models/merge.h"
#include "support/dice.h"
#include "support/fixtures.h"

enum { LONGEST = 6000, MOST_WORDS = 300 };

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

/* `symbols` has slack after the words, and is spoiled. */
static void check(const pm_merge *merges, size_t n_merges, int32_t *symbols, const uint32_t *ends,
                  size_t n_words)
{
    pm_pairs pairs = {0};
    pm_merger merger = {0};
    uint32_t token_ends[MOST_WORDS];
    memcpy(token_ends, ends, n_words * sizeof *ends);
    MUST(pm_pairs_build(&pairs, merges, n_merges, &error));
    cr_assert(pm_merge_words(&merger, &pairs, (pm_symbol_words){symbols, token_ends, n_words}));
    for (size_t i = 0, start = 0, first = 0; i < n_words;
         start = ends[i], first = token_ends[i++]) {
        const size_t count = merge_plainly(merges, n_merges, symbols + start, ends[i] - start);
        if (token_ends[i] != first + count ||
            memcmp(merger.tokens.items + first, symbols + start, count * sizeof *symbols) != 0 ||
            (count > 0 && merger.ends.items[first + count - 1] != ends[i]))
            cr_assert_fail("word %zu, of %zu symbols", i, ends[i] - start);
    }
    cr_assert_eq(merger.tokens.count, token_ends[n_words - 1]);
    pm_merger_release(&merger);
    pm_pairs_release(&pairs);
}

/* Tokens 0 to 2 are symbols. A pair may come twice, or before its parts can exist. */
static void check_random(dice *from, const uint32_t *ends, size_t n_words)
{
    static int32_t symbols[LONGEST + PM_SYMBOLS_SLACK];
    pm_merge merges[60];
    for (int32_t i = 0; i < (int32_t)PM_COUNT(merges); i++) {
        const int32_t known = 5 + roll(from, i + 1);
        merges[i] = (pm_merge){roll(from, known), roll(from, known), 3 + i, (uint32_t)i};
    }
    for (size_t i = 0; i < ends[n_words - 1]; i++)
        symbols[i] = roll(from, 3);
    check(merges, PM_COUNT(merges), symbols, ends, n_words);
}

Test(merge, follows_the_rule_at_every_length)
{
    static const uint32_t lengths[] = {1, 2, 15, 16, 17, 32, 126, 127, 128, 1023, 1024, 1025, 2500};
    dice from = {1};
    for (size_t trial = 0; trial < 130; trial++)
        check_random(&from, &lengths[trial % PM_COUNT(lengths)], 1);
}

Test(merge, keeps_the_words_of_a_batch_apart)
{
    dice from = {2};
    for (int trial = 0; trial < 200; trial++) {
        const int32_t longest = trial % 2 ? 20 : 140;
        uint32_t ends[MOST_WORDS];
        size_t n_words = 0;
        for (uint32_t end = 0; n_words < MOST_WORDS && end + 1100 < LONGEST; n_words++)
            ends[n_words] = end += (uint32_t)roll(&from, one_in(&from, 300) ? 1100 : longest);
        check_random(&from, ends, n_words);
    }
}

Test(merge, lets_the_last_symbol_decide_the_first_token)
{
    /* Every two neighbours merge, the rightmost first, so that no window short of all will do. */
    static pm_merge merges[LONGEST];
    static int32_t symbols[LONGEST + PM_SYMBOLS_SLACK];
    for (int32_t count = LONGEST - 1; count <= LONGEST; count++) {
        for (int32_t i = 0; i < count; i++) {
            symbols[i] = i;
            merges[i] = (pm_merge){count - i - 1, count - i, LONGEST + 1 + i, (uint32_t)i};
        }
        check(merges, (size_t)count, symbols, &(uint32_t){(uint32_t)count}, 1);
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
