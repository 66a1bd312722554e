#include "text/steps/scanners.h"

#include "text/steps/block_rules.h"

#include <limits.h>

/* The end of the text counts as not ASCII, which leaves its last word to word_rules.h. */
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
#define BLOCK_SCANNER(name, dialect, starts_in_block, end_of_word)                                 \
    size_t name(const pm_unicode *unicode, pm_slice text, size_t at, pm_byte_range *words)         \
    {                                                                                              \
        const input in = {unicode, pm_bytes(text), text.size, dialect};                            \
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
        const input in = {unicode, pm_bytes(text), text.size, PLAIN};                              \
        size_t count = 0;                                                                          \
        for (; count < PM_WORD_BATCH && at < text.size; count++) {                                 \
            words[count].start = at;                                                               \
            words[count].end = at = (end_of_word);                                                 \
        }                                                                                          \
        return count;                                                                              \
    }

/* clang-format off */
static BLOCK_SCANNER(scan_gpt2, PLAIN, gpt2_starts(in, at, m), end_of_gpt2_word(in, at))
static BLOCK_SCANNER(scan_llama3, PLAIN,
                     llama3_starts(in, at, m, 3), end_of_llama3_word(in, at, 3, ANY_CASE))
static BLOCK_SCANNER(scan_gguf_llama3, PLAIN,
                     llama3_starts(in, at, m, 3), end_of_llama3_word(in, at, 3, ASCII_CASE))
static BLOCK_SCANNER(scan_qwen2, PLAIN,
                     llama3_starts(in, at, m, 1), end_of_llama3_word(in, at, 1, ANY_CASE))
static BLOCK_SCANNER(scan_gguf_qwen2, PLAIN,
                     llama3_starts(in, at, m, 1), end_of_llama3_word(in, at, 1, ASCII_CASE))
static BLOCK_SCANNER(scan_qwen35, MARKS_ARE_LETTERS,
                     llama3_starts(in, at, m, 1), end_of_llama3_word(in, at, 1, ANY_CASE))
static BLOCK_SCANNER(scan_gguf_qwen35, MARKS_ARE_LETTERS,
                     llama3_starts(in, at, m, 1), end_of_llama3_word(in, at, 1, ASCII_CASE))
static BLOCK_SCANNER(scan_o200k, PLAIN,
                     o200k_starts(&m, true), end_of_o200k_word(in, at, ANY_CASE, true))
static BLOCK_SCANNER(scan_gguf_o200k, ONLY_ASCII_HAS_CASE,
                     o200k_starts(&m, true), end_of_o200k_word(in, at, ASCII_CASE, true))
static BLOCK_SCANNER(scan_tekken, PLAIN, cased_starts(m, 1, true), end_of_tekken_word(in, at))
static BLOCK_SCANNER(scan_gguf_tekken, ONLY_ASCII_HAS_CASE,
                     cased_starts(m, 1, true), end_of_tekken_word(in, at))
static BLOCK_SCANNER(scan_kimi, HAN_STANDS_APART, o200k_starts(&m, false), end_of_kimi_word(in, at))
static BLOCK_SCANNER(scan_deepseek, PLAIN, deepseek_starts(in, &m), end_of_deepseek_word(in, at))
static BLOCK_SCANNER(scan_gguf_deepseek, TILDE_IS_NO_SIGN,
                     deepseek_starts(in, &m), end_of_deepseek_word(in, at))
static SCANNER(scan_cjk, end_of_cjk_or_gap(in, at))
static SCANNER(scan_numbers_by_one, end_of_number_or_gap(in, at, 1))
static SCANNER(scan_numbers_by_three, end_of_number_or_gap(in, at, 3))
static SCANNER(scan_whole_numbers, end_of_number_or_gap(in, at, INT_MAX))
static SCANNER(scan_triples, end_of_triple_or_gap(in, at))
SCANNER(pm_scan_single_digits, end_of_digits_word(in, at, true))
SCANNER(pm_scan_digit_runs, end_of_digits_word(in, at, false))

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define UPPER_CLASS(filter) "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}" filter "]"
#define LOWER_CLASS(filter) "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}" filter "]"
#define CASED_WORD(filter, suffix) \
    PM_PATTERN_PREFIX UPPER_CLASS(filter) "*" LOWER_CLASS(filter) "+" suffix "|" \
    PM_PATTERN_PREFIX UPPER_CLASS(filter) "+" LOWER_CLASS(filter) "*" suffix "|"
#define KIMI \
    "[\\p{Han}]+|" CASED_WORD("&&[^\\p{Han}]", CONTRACTION "?") PM_PATTERN_NON_WORD("{1,3}", "")
#define DEEPSEEK \
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|" \
    "[^\\r\\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\\r\\n]*|" PM_PATTERN_LINES_AND_SPACES

const pm_scanner pm_scanners[] = {
    [PM_SCAN_GPT2] = {PM_PATTERN_GPT2, scan_gpt2, PM_MATCHES_ALL},
    {PM_PATTERN_LLAMA3(CONTRACTION, "{1,3}"), scan_llama3, PM_MATCHES_ALL},
    {PM_PATTERN_LLAMA3(PM_PATTERN_ASCII_CONTRACTION, "{1,3}"), scan_gguf_llama3, PM_MATCHES_ALL},
    {PM_PATTERN_LLAMA3(CONTRACTION, ""), scan_qwen2, PM_MATCHES_ALL},
    {PM_PATTERN_LLAMA3(PM_PATTERN_ASCII_CONTRACTION, ""), scan_gguf_qwen2, PM_MATCHES_ALL},
    {PM_PATTERN_QWEN35(CONTRACTION), scan_qwen35, PM_MATCHES_ALL},
    {PM_PATTERN_QWEN35(PM_PATTERN_ASCII_CONTRACTION), scan_gguf_qwen35, PM_MATCHES_ALL},
    {CASED_WORD("", CONTRACTION "?") PM_PATTERN_NON_WORD("{1,3}", "/"), scan_o200k, PM_MATCHES_ALL},
    {PM_PATTERN_GGUF_O200K, scan_gguf_o200k, PM_MATCHES_ALL},
    {CASED_WORD("", "") PM_PATTERN_NON_WORD("", "/"), scan_tekken, PM_MATCHES_ALL},
    {PM_PATTERN_GGUF_TEKKEN, scan_gguf_tekken, PM_MATCHES_ALL},
    {KIMI, scan_kimi, PM_MATCHES_ALL},
    {DEEPSEEK, scan_deepseek, PM_LEAVES_GAPS},
    {PM_PATTERN_GGUF_DEEPSEEK, scan_gguf_deepseek, PM_LEAVES_GAPS},
    {PM_PATTERN_DEEPSEEK_CJK, scan_cjk, PM_LEAVES_GAPS},
    {"\\p{N}", scan_numbers_by_one, PM_LEAVES_GAPS},
    {"\\p{N}{1,3}", scan_numbers_by_three, PM_LEAVES_GAPS},
    {"\\p{N}+", scan_whole_numbers, PM_LEAVES_GAPS},
    {"[0-9][0-9][0-9]", scan_triples, PM_LEAVES_GAPS},
    {0},
};
/* clang-format on */

/* Some files have a line break itself where `pattern` has its escape. */
static bool spells(pm_slice source, const char *pattern)
{
    for (size_t at = 0; at < source.size; at++) {
        const char c = source.data[at];
        if (is_newline(c) && pattern[0] == '\\' && pattern[1] == (c == '\r' ? 'r' : 'n'))
            pattern += 2;
        else if (!*pattern || *pattern++ != c)
            return false;
    }
    return !*pattern;
}

const pm_scanner *pm_scanner_of(pm_slice source)
{
    for (const pm_scanner *scanner = pm_scanners; scanner->pattern; scanner++)
        if (spells(source, scanner->pattern))
            return scanner;
    return NULL;
}
