/*
 * The rules of word_rules.h for a block of ASCII, all at once. Only for scanners.c.
 *
 * Each gives the bytes at which words start, in a block that begins with a word at `at`. It may be
 * wrong from the byte before the first that is not ASCII.
 */
#ifndef PM_TEXT_STEPS_BLOCK_RULES_H
#define PM_TEXT_STEPS_BLOCK_RULES_H

#include "text/steps/word_rules.h"

/* The apostrophes that open a contraction, as bits; adds the bytes after those to `ends`. */
HOT uint64_t find_contractions(input in, size_t at, uint64_t apostrophes, folding cases,
                               uint64_t *ends)
{
    uint64_t found = 0;
    for (; apostrophes; apostrophes &= apostrophes - 1) {
        const size_t start = at + (size_t)__builtin_ctzll(apostrophes);
        const size_t size = skip_contraction(in, start, cases) - start;
        const uint64_t bit = size > 0 ? apostrophes & -apostrophes : 0;
        found |= bit;
        *ends |= bit << size;
    }
    return found;
}

HOT uint64_t gpt2_starts(input in, size_t at, pm_ascii_masks m)
{
    const uint64_t others = ~(m.letters | m.digits | m.spaces);
    const uint64_t runs =
        pm_run_starts(m.letters) | pm_run_starts(m.digits) | pm_run_starts(others);
    const uint64_t last_spaces = m.spaces & ~(m.spaces >> 1);
    const uint64_t starts = (runs & ~(m.blanks << 1)) | pm_run_starts(m.spaces) | last_spaces;
    uint64_t ends = 0;
    const uint64_t contractions =
        find_contractions(in, at, m.apostrophes & starts, LOWER_CASE, &ends);
    return (starts & ~(contractions << 1)) | ends;
}

HOT uint64_t number_starts(uint64_t digits, int most)
{
    if (most == 1)
        return digits;
    uint64_t starts = 0;
    for (uint64_t next = pm_run_starts(digits); next;
         next = next << 3 & digits & digits << 1 & digits << 2)
        starts |= next;
    return starts;
}

/* \s*[\r\n]+|\s+(?!\S)|\s+, for the white space that no word before it has taken. */
HOT uint64_t space_starts(pm_ascii_masks m, uint64_t spaces)
{
    const uint64_t gaps = spaces & ~m.newlines;
    uint64_t starts = pm_run_starts(spaces) | (gaps & ~(m.spaces >> 1));
    /* An indent starts a word if it is known to end in something else than a newline. */
    for (uint64_t rest = gaps & (spaces & m.newlines) << 1; rest; rest &= rest - 1) {
        const uint64_t indent = rest & -rest, after = (gaps + indent) & ~gaps;
        starts |= after & ~(m.newlines | m.foreign) ? indent : 0;
    }
    return starts;
}

/* As end_of_non_word. A word of letters starts with its prefix, if it has one. */
HOT uint64_t prefixed_starts(pm_ascii_masks m, int digits, bool with_slash)
{
    const uint64_t others = ~(m.letters | m.digits | m.spaces);
    const uint64_t tails =
        pm_runs_from(m.newlines & others << 1, m.newlines | (with_slash ? m.slashes : 0));
    const uint64_t other_starts = pm_run_starts(others & ~tails) & ~(m.blanks << 1);
    const uint64_t prefixes = other_starts | (m.spaces & ~m.newlines);
    return other_starts | (pm_run_starts(m.letters) & ~(prefixes << 1)) |
           number_starts(m.digits, digits) | space_starts(m, m.spaces & ~tails);
}

HOT uint64_t llama3_starts(input in, size_t at, pm_ascii_masks m, int digits)
{
    const uint64_t starts = prefixed_starts(m, digits, false);
    uint64_t ends = 0;
    find_contractions(in, at, m.apostrophes & starts, ASCII_CASE, &ends);
    return starts | ends;
}

HOT uint64_t cased_starts(pm_ascii_masks m, int digits, bool with_slash)
{
    return prefixed_starts(m, digits, with_slash) | (m.capitals & (m.letters & ~m.capitals) << 1);
}

/* A word that may end in a contraction is left to end_of_o200k_word, as if it were not ASCII. */
HOT uint64_t o200k_starts(pm_ascii_masks *m, bool with_slash)
{
    m->foreign |= m->apostrophes & m->letters << 1;
    return cased_starts(*m, 3, with_slash);
}

/* Likewise for what DeepSeek-V3's pattern may leave in a gap. */
HOT uint64_t deepseek_starts(input in, pm_ascii_masks *m)
{
    m->foreign |= m->digits | (m->controls & ~m->spaces);
    m->foreign |= in.dialect == TILDE_IS_NO_SIGN ? m->tildes : 0;
    return prefixed_starts(*m, 1, false);
}

#endif
