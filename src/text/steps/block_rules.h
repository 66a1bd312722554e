/*
 * The rules of word_rules.h for 64 bytes at once. Only for scanners.c.
 *
 * A block begins where a word does. Each rule gives the bytes at which words start, and marks as
 * `unsure` the rare things that it does not follow. It may be wrong from the byte before the first
 * of those.
 */
#ifndef PM_TEXT_STEPS_BLOCK_RULES_H
#define PM_TEXT_STEPS_BLOCK_RULES_H

#include "text/steps/ascii.h"
#include "text/steps/word_rules.h"

/* Bit i of a mask stands for byte i. `marks` and `unsure` may lack a character's later bytes. */
typedef struct block {
    pm_ascii_masks ascii;
    uint64_t letters, capitals, caseless, marks, han, others;
    uint64_t continuations; /* The bytes of a character after its first. */
    uint64_t unsure;
} block;

/* ---- Reading a block ---- */

/* Sets the bit of a character's first byte, in the masks of its kind. */
HOT void sort_character(input in, uint32_t code, uint64_t bit, block *b)
{
    const bool has_case = in.rules->family == O200K;
    const uint32_t category = category_of(in, code);
    const uint32_t letters = has_case ? PM_LETTERS | PM_MARKS : PM_LETTERS;
    const uint32_t rare = in.rules->family == DEEPSEEK ? ~(uint32_t)(PM_LETTERS | SIGNS)
                                                       : (uint32_t)(PM_NUMBERS | PM_SPACES);
    b->letters |= category & letters ? bit : 0;
    b->capitals |= category & CAPITALS ? bit : 0;
    b->caseless |= category & CASELESS ? bit : 0;
    b->marks |= category & PM_MARKS ? bit : 0;
    b->unsure |= category & rare ? bit : 0;
    if (category == HAN_LETTER)
        b->han |= bit;
    else if (in.rules->is_han && in.rules->is_han(code))
        b->unsure |= bit;
}

HOT uint64_t whole_characters(const block *b, uint64_t first_bytes)
{
    return first_bytes | pm_runs_from(first_bytes << 1 & b->continuations, b->continuations);
}

/* `bytes` is the block, or a padded copy of it. */
HOT void sort_foreign(input in, size_t at, const uint8_t *bytes, block *b)
{
    b->continuations = pm_bytes_between(bytes, 0x80, 0xBF);
    /* A first byte is enough to know U+5000 to U+9FFF, and U+0400 to U+047F, for letters. */
    const uint64_t han = pm_bytes_between(bytes, 0xE5, 0xE9);
    const uint64_t cyrillic = in.rules->family == O200K ? 0 : pm_bytes_between(bytes, 0xD0, 0xD1);
    b->han = in.rules->is_han ? han : 0;
    b->caseless = in.rules->capitals == NO_CAPITALS ? 0 : han & ~b->han;
    b->letters |= (han & ~b->han) | cyrillic;

    for (uint64_t rest = b->ascii.foreign & ~(b->continuations | han | cyrillic); rest;
         rest &= rest - 1)
        sort_character(in, pm_char_at(in.bytes + at + __builtin_ctzll(rest)).code, rest & -rest, b);
    b->letters = whole_characters(b, b->letters);
    b->capitals = whole_characters(b, b->capitals);
    b->caseless = whole_characters(b, b->caseless);
    b->han = whole_characters(b, b->han);
}

/* The end of the text is unsure. */
HOT block read_block(input in, size_t at)
{
    const pm_slice text = {(const char *)in.bytes, in.size};
    uint8_t padded[PM_ASCII_BLOCK];
    const uint8_t *bytes = pm_block_at(text, at, padded);
    block b = {.ascii = pm_ascii_classify(bytes), .unsure = pm_past_end(text, at)};
    b.letters = b.ascii.letters;
    b.capitals = in.rules->capitals == NO_CAPITALS ? 0 : b.ascii.capitals;
    if (b.ascii.foreign)
        sort_foreign(in, at, bytes, &b);
    b.others = ~(b.letters | b.han | b.ascii.digits | b.ascii.spaces);
    return b;
}

/* ---- Where its words start ---- */

/* Makes a word of each contraction that opens at one of the `starts`. */
HOT uint64_t with_contractions(input in, size_t at, const block *b, uint64_t starts)
{
    for (uint64_t rest = b->ascii.apostrophes & starts; rest; rest &= rest - 1) {
        const size_t start = at + (size_t)__builtin_ctzll(rest);
        const size_t size =
            skip_contraction(&(input){in.rules, NULL, in.bytes, in.size}, start) - start;
        const uint64_t bit = size > 0 ? rest & -rest : 0;
        starts = (starts & ~(bit << 1)) | bit << size;
    }
    return starts;
}

HOT uint64_t gpt2_starts(const block *b)
{
    const pm_ascii_masks m = b->ascii;
    const uint64_t runs =
        pm_run_starts(b->letters) | pm_run_starts(m.digits) | pm_run_starts(b->others);
    const uint64_t last_spaces = m.spaces & ~(m.spaces >> 1);
    return (runs & ~(m.blanks << 1)) | pm_run_starts(m.spaces) | last_spaces;
}

/* `most` is 1 or 3. */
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
HOT uint64_t space_starts(const block *b, uint64_t spaces)
{
    const uint64_t newlines = b->ascii.newlines, gaps = spaces & ~newlines;
    uint64_t starts = pm_run_starts(spaces) | (gaps & ~(b->ascii.spaces >> 1));
    /* An indent starts a word if it is known to end in something else than a newline. */
    for (uint64_t rest = gaps & (spaces & newlines) << 1; rest; rest &= rest - 1) {
        const uint64_t indent = rest & -rest, after = (gaps + indent) & ~gaps;
        starts |= after & ~(newlines | b->unsure) ? indent : 0;
    }
    return starts;
}

/* As end_of_non_word. A word of letters starts with its prefix, if it has one. */
HOT uint64_t prefixed_starts(const rules *r, const block *b)
{
    const pm_ascii_masks m = b->ascii;
    const uint64_t tail_bytes = m.newlines | (r->tail == NEWLINES_AND_SLASHES ? m.slashes : 0);
    const uint64_t tails =
        r->tail == NO_TAIL ? 0 : pm_runs_from(m.newlines & b->others << 1, tail_bytes);
    const uint64_t other_starts = pm_run_starts(b->others & ~tails) & ~(m.blanks << 1);
    const uint64_t prefixes = whole_characters(b, other_starts) | (m.spaces & ~m.newlines);
    return other_starts | (pm_run_starts(b->letters) & ~(prefixes << 1)) |
           number_starts(m.digits, r->digits) | space_starts(b, m.spaces & ~tails);
}

HOT uint64_t o200k_starts(const rules *r, block *b)
{
    b->unsure |= (b->marks & ~(b->letters << 1)) | (b->capitals & b->caseless << 1);
    if (r->contractions != NO_CONTRACTIONS)
        b->unsure |= b->ascii.apostrophes & b->letters << 1;
    const uint64_t humps = b->capitals & (b->letters & ~b->capitals) << 1;
    return prefixed_starts(r, b) | humps | pm_run_starts(b->han);
}

/* Here a sign is a prefix only within ASCII, and its word ends with the ASCII. */
HOT uint64_t deepseek_starts(const rules *r, block *b)
{
    const pm_ascii_masks m = b->ascii;
    b->unsure |= m.digits | (m.controls & ~m.spaces) | (r->tilde_is_no_sign ? m.tildes : 0);
    const uint64_t after_signs = b->letters & b->others << 1;
    const uint64_t starts = prefixed_starts(r, b) | (after_signs & (m.foreign | m.foreign << 1));
    return starts | (pm_runs_from(after_signs & ~starts, m.letters) << 1 & b->letters & m.foreign);
}

HOT uint64_t block_starts(input in, size_t at, block *b)
{
    switch (in.rules->family) {
    case GPT2: return with_contractions(in, at, b, gpt2_starts(b));
    case LLAMA3: return with_contractions(in, at, b, prefixed_starts(in.rules, b));
    case O200K: return o200k_starts(in.rules, b);
    default: return deepseek_starts(in.rules, b);
    }
}

#endif
