#include "text/steps/scanners.h"

#include "text/steps/ascii.h"

#define HOT static inline __attribute__((always_inline))

enum {
    OTHERS = PM_ANY_CATEGORY & ~(PM_LETTERS | PM_NUMBERS | PM_SPACES),
    CASELESS = 1 << PM_LM | 1 << PM_LO | PM_MARKS,
    UPPER = 1 << PM_LU | 1 << PM_LT | CASELESS,
    LOWER = 1 << PM_LL | CASELESS,
};

typedef struct input {
    const pm_unicode *unicode;
    const uint8_t *bytes;
    size_t size;
} input;

typedef struct glimpse {
    uint32_t category; /* As a set; empty at the end of the text. */
    size_t end;
} glimpse;

HOT glimpse look(input in, size_t at)
{
    if (at == in.size)
        return (glimpse){0, at};
    const pm_char c = pm_char_at(in.bytes + at);
    return (glimpse){1u << (pm_properties(in.unicode, c.code) & PM_CATEGORY_BITS), at + c.size};
}

HOT int byte_at(input in, size_t at)
{
    return at < in.size ? in.bytes[at] : -1;
}

HOT bool is_newline(int byte)
{
    return byte == '\r' || byte == '\n';
}

/* [categories]* */
HOT size_t skip(input in, size_t at, uint32_t categories)
{
    for (glimpse next = look(in, at); next.category & categories; next = look(in, at))
        at = next.end;
    return at;
}

/*
 * The same for PM_LETTERS or LOWER. Taking ASCII eight bytes at a time spares the branch at the end
 * of each word, which no processor can predict.
 */
HOT size_t skip_letters(input in, size_t at, uint32_t categories)
{
    const uint64_t each = 0x0101010101010101u, high_bits = 0x80 * each;
    const uint64_t fold = categories == PM_LETTERS ? 0x20 * each : 0;
    for (; at + 8 <= in.size; at += 8) {
        const uint64_t bytes = pm_load_little_endian(in.bytes + at);
        const uint64_t low = (bytes | fold) & ~high_bits;
        const uint64_t from_a = low + (0x80 - 'a') * each, past_z = low + (0x7F - 'z') * each;
        const uint64_t stops = (~from_a | past_z | bytes) & high_bits;
        if (stops) {
            at += (size_t)__builtin_ctzll(stops) / 8;
            if (in.bytes[at] < 0x80)
                return at;
            break;
        }
    }
    return skip(in, at, categories);
}

/* With ANY_CASE, the long s is an s too. */
typedef enum folding { LOWER_CASE, ASCII_CASE, ANY_CASE } folding;

/* (?:'s|'t|'re|'ve|'m|'ll|'d)? */
HOT size_t skip_contraction(input in, size_t at, folding cases)
{
    if (byte_at(in, at) != '\'')
        return at;
    const int fold = cases == LOWER_CASE ? 0 : 0x20;
    const int first = byte_at(in, at + 1) | fold, second = byte_at(in, at + 2) | fold;
    if (first == 's' || first == 't' || first == 'm' || first == 'd')
        return at + 2;
    const bool is_long_s =
        cases == ANY_CASE && byte_at(in, at + 1) == 0xC5 && byte_at(in, at + 2) == 0xBF;
    const bool is_pair =
        first == 'l' ? second == 'l' : (first == 'r' || first == 'v') && second == 'e';
    return is_long_s || is_pair ? at + 3 : at;
}

/* \s+(?!\S)|\s+ */
HOT size_t end_of_spaces(input in, size_t at)
{
    const size_t end = skip(in, at, PM_SPACES);
    if (end == in.size)
        return end;
    const size_t last = pm_utf8_start((pm_slice){(const char *)in.bytes, in.size}, end - 1);
    return last > at ? last : end;
}

HOT size_t end_of_gpt2_word(input in, size_t at)
{
    const glimpse first = look(in, at + (in.bytes[at] == ' '));
    if (first.category & PM_LETTERS)
        return skip_letters(in, first.end, PM_LETTERS);
    if (first.category & OTHERS) {
        const size_t end = skip_contraction(in, at, LOWER_CASE);
        return end > at ? end : skip(in, first.end, OTHERS);
    }
    return first.category & PM_NUMBERS ? skip(in, first.end, PM_NUMBERS) : end_of_spaces(in, at);
}

/* \p{N}{1,digits}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+, the slash by choice */
HOT size_t end_of_non_word(input in, size_t at, int digits, bool with_slash)
{
    size_t end = at;
    for (int i = 0; i < digits && (look(in, end).category & PM_NUMBERS); i++)
        end = look(in, end).end;
    if (end > at)
        return end;

    const glimpse first = look(in, at + (in.bytes[at] == ' '));
    if (first.category & OTHERS) {
        end = skip(in, first.end, OTHERS);
        while (is_newline(byte_at(in, end)) || (with_slash && byte_at(in, end) == '/'))
            end++;
        return end;
    }
    for (end = skip(in, at, PM_SPACES); end > at; end--)
        if (is_newline(in.bytes[end - 1]))
            return end;
    return end_of_spaces(in, at);
}

/* [^\r\n\p{L}\p{N}]? */
HOT size_t skip_word_prefix(input in, size_t at)
{
    const glimpse first = look(in, at);
    return (first.category & (PM_LETTERS | PM_NUMBERS)) || is_newline(in.bytes[at]) ? at
                                                                                    : first.end;
}

HOT size_t end_of_llama3_word(input in, size_t at, int digits, folding cases)
{
    const size_t end = skip_contraction(in, at, cases);
    if (end > at)
        return end;
    const glimpse first = look(in, skip_word_prefix(in, at));
    return first.category & PM_LETTERS ? skip_letters(in, first.end, PM_LETTERS)
                                       : end_of_non_word(in, at, digits, false);
}

/* [UPPER]*[LOWER]+, or 0 where that does not match */
HOT size_t end_of_lower_word(input in, size_t at)
{
    size_t end = 0;
    glimpse next = look(in, at);
    for (; next.category & UPPER; next = look(in, next.end))
        end = next.category & LOWER ? next.end : end;
    return next.category & LOWER ? skip_letters(in, next.end, LOWER) : end;
}

HOT size_t end_of_o200k_word(input in, size_t at, int digits, bool with_contractions)
{
    const size_t start = skip_word_prefix(in, at);
    size_t end = end_of_lower_word(in, start);
    if (!end && (look(in, at).category & PM_MARKS))
        end = end_of_lower_word(in, at); /* A mark can be the prefix or the word. */
    if (!end && (look(in, start).category & UPPER))
        end = skip(in, start, UPPER);
    if (!end)
        return end_of_non_word(in, at, digits, true);
    return with_contractions ? skip_contraction(in, end, ANY_CASE) : end;
}

HOT size_t end_of_digits_word(input in, size_t at, bool single_digits)
{
    pm_char c = pm_char_at(in.bytes + at);
    const uint32_t kind = pm_properties(in.unicode, c.code) & PM_IS_NUMERIC;
    if (kind && single_digits)
        return at + c.size;
    for (at += c.size; at < in.size; at += c.size) {
        c = pm_char_at(in.bytes + at);
        if ((pm_properties(in.unicode, c.code) & PM_IS_NUMERIC) != kind)
            break;
    }
    return at;
}

/*
 * ---- The same rules for a block of ASCII, all at once ----
 *
 * Each gives the bytes at which words start, in a block that begins with a word at `at`. It may be
 * wrong from the byte before the first that is not ASCII.
 */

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

/* A word that may end in a contraction is left to end_of_o200k_word, as if it were not ASCII. */
HOT uint64_t o200k_starts(pm_ascii_masks *m, int digits, bool with_contractions)
{
    m->foreign |= with_contractions ? m->apostrophes & m->letters << 1 : 0;
    return prefixed_starts(*m, digits, true) | (m->capitals & (m->letters & ~m->capitals) << 1);
}

/* The end of the text counts as not ASCII, which leaves its last word to the rules above. */
HOT pm_ascii_masks classify_block(input in, size_t at)
{
    uint8_t padded[PM_ASCII_BLOCK];
    const uint8_t *block = in.bytes + at;
    if (in.size - at < PM_ASCII_BLOCK)
        block = memcpy(memset(padded, 0x80, sizeof padded), block, in.size - at);
    return pm_ascii_classify(block);
}

/* Lists the words that end at the known starts, and moves `at` past them. Returns their number. */
HOT size_t list_words(uint64_t starts, uint64_t foreign, size_t *at, pm_byte_range *words)
{
    const uint64_t known = ((foreign & -foreign) - 1) >> 1;
    const size_t block = *at;
    size_t count = 0;
    for (starts &= known & ~(uint64_t)1; starts; starts &= starts - 1, *at = words[count++].end)
        words[count] = (pm_byte_range){*at, block + (size_t)__builtin_ctzll(starts)};
    return count;
}

/* Whether a block from `at` would soon be stopped. `foreign` is the mask of the one at `block`. */
HOT bool is_near_foreign(uint64_t foreign, size_t block, size_t at)
{
    return at - block < PM_ASCII_BLOCK && (uint16_t)(foreign >> (at - block));
}

/*
 * Defines a pm_scan_fn from two expressions: the starts in the block at `at`, whose masks are `m`,
 * and the end of the word that starts at `at`.
 */
#define BLOCK_SCANNER(name, starts_in_block, end_of_word)                                          \
    size_t name(const pm_unicode *unicode, pm_slice text, size_t at, pm_byte_range *words)         \
    {                                                                                              \
        const input in = {unicode, pm_bytes(text), text.size};                                     \
        size_t count = 0;                                                                          \
        while (count + PM_ASCII_BLOCK <= PM_WORD_BATCH && at < text.size) {                        \
            const size_t block = at;                                                               \
            pm_ascii_masks m = classify_block(in, at);                                             \
            const uint64_t starts = (starts_in_block);                                             \
            count += list_words(starts, m.foreign, &at, words + count);                            \
            for (; at == block || (at < text.size && is_near_foreign(m.foreign, block, at));       \
                 count++) {                                                                        \
                words[count].start = at;                                                           \
                words[count].end = at = (end_of_word);                                             \
            }                                                                                      \
        }                                                                                          \
        return count;                                                                              \
    }

/* Defines a pm_scan_fn from the second expression alone. */
#define SCANNER(name, end_of_word)                                                                 \
    size_t name(const pm_unicode *unicode, pm_slice text, size_t at, pm_byte_range *words)         \
    {                                                                                              \
        const input in = {unicode, pm_bytes(text), text.size};                                     \
        size_t count = 0;                                                                          \
        for (; count < PM_WORD_BATCH && at < text.size; count++) {                                 \
            words[count].start = at;                                                               \
            words[count].end = at = (end_of_word);                                                 \
        }                                                                                          \
        return count;                                                                              \
    }

/* clang-format off */
static BLOCK_SCANNER(scan_gpt2, gpt2_starts(in, at, m), end_of_gpt2_word(in, at))
static BLOCK_SCANNER(scan_llama3, llama3_starts(in, at, m, 3), end_of_llama3_word(in, at, 3, ANY_CASE))
static BLOCK_SCANNER(scan_qwen2, llama3_starts(in, at, m, 1), end_of_llama3_word(in, at, 1, ANY_CASE))
static BLOCK_SCANNER(scan_gguf_llama3, llama3_starts(in, at, m, 3),
                     end_of_llama3_word(in, at, 3, ASCII_CASE))
static BLOCK_SCANNER(scan_gguf_qwen2, llama3_starts(in, at, m, 1),
                     end_of_llama3_word(in, at, 1, ASCII_CASE))
static BLOCK_SCANNER(scan_o200k, o200k_starts(&m, 3, true), end_of_o200k_word(in, at, 3, true))
static BLOCK_SCANNER(scan_tekken, o200k_starts(&m, 1, false), end_of_o200k_word(in, at, 1, false))
SCANNER(pm_scan_single_digits, end_of_digits_word(in, at, true))
SCANNER(pm_scan_digit_runs, end_of_digits_word(in, at, false))

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define UPPER_CLASS "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER_CLASS "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define O200K(digits, suffix) \
    PM_PATTERN_PREFIX UPPER_CLASS "*" LOWER_CLASS "+" suffix "|" \
    PM_PATTERN_PREFIX UPPER_CLASS "+" LOWER_CLASS "*" suffix "|" PM_PATTERN_NON_WORD(digits, "/")

const pm_scanner pm_scanners[PM_NUM_SCANNERS] = {
    [PM_SCAN_GPT2] = {PM_PATTERN_GPT2, scan_gpt2},
    [PM_SCAN_LLAMA3] = {PM_PATTERN_LLAMA3(CONTRACTION, "{1,3}"), scan_llama3},
    [PM_SCAN_QWEN2] = {PM_PATTERN_LLAMA3(CONTRACTION, ""), scan_qwen2},
    [PM_SCAN_GGUF_LLAMA3] = {PM_PATTERN_LLAMA3(PM_PATTERN_ASCII_CONTRACTION, "{1,3}"),
                             scan_gguf_llama3},
    [PM_SCAN_GGUF_QWEN2] = {PM_PATTERN_LLAMA3(PM_PATTERN_ASCII_CONTRACTION, ""), scan_gguf_qwen2},
    [PM_SCAN_O200K] = {O200K("{1,3}", CONTRACTION "?"), scan_o200k},
    [PM_SCAN_TEKKEN] = {O200K("", ""), scan_tekken},
};
/* clang-format on */
