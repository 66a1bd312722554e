#include "text/steps/scanners.h"

#include "text/steps/block_rules.h"

/* Lists the words that end at the sure starts, and moves `at` past them. Returns their number. */
HOT size_t list_words(uint64_t starts, uint64_t unsure, size_t *at, pm_byte_range *words)
{
    const uint64_t sure = ((unsure & -unsure) - 1) >> 1;
    const size_t origin = *at;
    size_t count = 0;
    for (starts &= sure & ~(uint64_t)1; starts; starts &= starts - 1) {
        const size_t end = origin + (size_t)__builtin_ctzll(starts);
        words[count++] = (pm_byte_range){*at, end};
        *at = end;
    }
    return count;
}

/* Whether a block from `offset` in this one would soon be stopped. */
HOT bool is_near_unsure(uint64_t unsure, size_t offset)
{
    return offset < PM_ASCII_BLOCK && (uint16_t)(unsure >> offset);
}

/* Takes a block at a time, and a word at a time where that is unsure or the word is longer. */
HOT size_t scan(input in, size_t at, pm_byte_range *words)
{
    size_t count = 0;
    while (count + PM_ASCII_BLOCK <= PM_WORD_BATCH && at < in.size) {
        const size_t origin = at;
        block b = read_block(in, at);
        const uint64_t starts = block_starts(in, at, &b);
        count += list_words(starts, b.unsure, &at, words + count);
        for (; at == origin || (at < in.size && is_near_unsure(b.unsure, at - origin)); count++) {
            words[count].start = at;
            words[count].end = at = end_of_word(in, at);
        }
    }
    return count;
}

/* A copy of `scan` for one pattern, whose rules the compiler knows. */
#define SCANNER(name, ...)                                                                         \
    static size_t name(const pm_unicode *unicode, pm_slice text, size_t at, pm_byte_range *words)  \
    {                                                                                              \
        static const rules own = {.family = __VA_ARGS__};                                          \
        return scan((input){&own, unicode, pm_bytes(text), text.size}, at, words);                 \
    }

/* The common ones need no search. */
static bool is_han(uint32_t code)
{
    return code >= 0x2E80 && ((code >= 0x4E00 && code <= 0x9FFF) || pm_is_han(code));
}

/* PM_PATTERN_GGUF_HAN */
static bool is_gguf_han(uint32_t code)
{
    return (code >= 0x3400 && code <= 0x4DBF) || (code >= 0x4E00 && code <= 0x9FFF) ||
           (code >= 0xF900 && code <= 0xFAFF) || (code >= 0x20000 && code <= 0x2A6DF) ||
           (code >= 0x2A700 && code <= 0x2EBEF) || (code >= 0x2F800 && code <= 0x2FA1F);
}

/* clang-format off */
SCANNER(scan_gpt2, GPT2, .contractions = LOWER_CASE)
SCANNER(scan_llama3, LLAMA3, 3, ANY_CASE, NEWLINES)
SCANNER(scan_qwen2, LLAMA3, 1, ANY_CASE, NEWLINES)
SCANNER(scan_qwen35, LLAMA3, 1, ANY_CASE, NEWLINES, MARKS_AS_LETTERS)
SCANNER(scan_seed, LLAMA3, 1, ANY_CASE, NO_TAIL)
SCANNER(scan_o200k, O200K, 3, ANY_CASE, NEWLINES_AND_SLASHES)
SCANNER(scan_tekken, O200K, 1, NO_CONTRACTIONS, NEWLINES_AND_SLASHES)
SCANNER(scan_kimi, O200K, 3, ANY_CASE, NEWLINES, .is_han = is_han)
SCANNER(scan_deepseek, DEEPSEEK, 1, NO_CONTRACTIONS, NEWLINES, MARKS_AS_LETTERS)

SCANNER(scan_gguf_llama3, LLAMA3, 3, ASCII_CASE, NEWLINES)
SCANNER(scan_gguf_qwen2, LLAMA3, 1, ASCII_CASE, NEWLINES)
SCANNER(scan_gguf_qwen35, LLAMA3, 1, ASCII_CASE, NEWLINES, MARKS_AS_LETTERS)
SCANNER(scan_gguf_seed, LLAMA3, 1, ASCII_CASE, NO_TAIL)
SCANNER(scan_gguf_o200k, O200K, 3, ASCII_CASE, NEWLINES_AND_SLASHES, MARKS_AS_SYMBOLS,
        ASCII_CAPITALS)
SCANNER(scan_gguf_tekken, O200K, 1, NO_CONTRACTIONS, NEWLINES_AND_SLASHES, MARKS_AS_SYMBOLS,
        ASCII_CAPITALS)
SCANNER(scan_gguf_kimi, O200K, 3, ASCII_CASE, NEWLINES, MARKS_AS_SYMBOLS, NO_CAPITALS, is_gguf_han)
SCANNER(scan_gguf_deepseek, DEEPSEEK, 1, NO_CONTRACTIONS, NEWLINES, MARKS_AS_LETTERS,
        .tilde_is_no_sign = true)

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define UPPER_CLASS(filter) "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}" filter "]"
#define LOWER_CLASS(filter) "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}" filter "]"
#define CASED_WORD(filter, suffix) \
    PM_PATTERN_PREFIX UPPER_CLASS(filter) "*" LOWER_CLASS(filter) "+" suffix "|" \
    PM_PATTERN_PREFIX UPPER_CLASS(filter) "+" LOWER_CLASS(filter) "*" suffix "|"
#define KIMI \
    "[\\p{Han}]+|" CASED_WORD("&&[^\\p{Han}]", CONTRACTION "?") PM_PATTERN_NON_WORD("{1,3}", "")
#define CL100K(digits) \
    "'(?i:[sdmt]|ll|ve|re)|" PM_PATTERN_PREFIX "+\\p{L}+|\\p{N}" digits "|" \
    PM_PATTERN_OTHERS "+[\\r\\n]*|\\s*[\\r\\n]|" PM_PATTERN_SPACES
#define SEED \
    CONTRACTION "|" PM_PATTERN_PREFIX "\\p{L}+|\\p{N}{1}| ?[^\\s\\p{L}\\p{N}\\r\\n]+|" \
    PM_PATTERN_LINES_AND_SPACES
#define DEEPSEEK_V3 \
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|" \
    "[^\\r\\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\\r\\n]*|" PM_PATTERN_LINES_AND_SPACES

const pm_scanner pm_scanners[] = {
    [PM_SCAN_GPT2] = {PM_PATTERN_GPT2, scan_gpt2},
    {PM_PATTERN_LLAMA3(CONTRACTION, "{1,3}"), scan_llama3},
    {CL100K("{1,3}"), scan_llama3},
    {PM_PATTERN_LLAMA3(CONTRACTION, ""), scan_qwen2},
    {CL100K(""), scan_qwen2},
    {PM_PATTERN_QWEN35(CONTRACTION), scan_qwen35},
    {SEED, scan_seed},
    {CASED_WORD("", CONTRACTION "?") PM_PATTERN_NON_WORD("{1,3}", "/"), scan_o200k},
    {CASED_WORD("", "") PM_PATTERN_NON_WORD("", "/"), scan_tekken},
    {KIMI, scan_kimi},
    {DEEPSEEK_V3, scan_deepseek},

    {PM_PATTERN_LLAMA3(PM_PATTERN_ASCII_CONTRACTION, "{1,3}"), scan_gguf_llama3},
    {PM_PATTERN_LLAMA3(PM_PATTERN_ASCII_CONTRACTION, ""), scan_gguf_qwen2},
    {PM_PATTERN_QWEN35(PM_PATTERN_ASCII_CONTRACTION), scan_gguf_qwen35},
    {PM_PATTERN_GGUF_SEED, scan_gguf_seed},
    {PM_PATTERN_GGUF_O200K, scan_gguf_o200k},
    {PM_PATTERN_GGUF_TEKKEN, scan_gguf_tekken},
    {PM_PATTERN_GGUF_KIMI, scan_gguf_kimi},
    {PM_PATTERN_GGUF_DEEPSEEK, scan_gguf_deepseek},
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

pm_scan_fn *pm_scanner_of(pm_slice source, bool drops_gaps)
{
    const pm_scanner *scanner = pm_scanners;
    while (scanner->pattern && !spells(source, scanner->pattern))
        scanner++;
    const bool leaves_gaps = scanner->scan == scan_deepseek || scanner->scan == scan_gguf_deepseek;
    return drops_gaps && leaves_gaps ? NULL : scanner->scan;
}

HOT size_t scan_digits(const pm_unicode *unicode, pm_slice text, size_t at, pm_byte_range *words,
                       bool one_by_one)
{
    size_t count = 0;
    for (; count < PM_WORD_BATCH && at < text.size; words[count++].end = at) {
        words[count].start = at;
        pm_char c = pm_char_at(text.data + at);
        const uint32_t kind = pm_properties(unicode, c.code) & PM_IS_NUMERIC;
        for (at += c.size; at < text.size && !(kind && one_by_one); at += c.size) {
            c = pm_char_at(text.data + at);
            if ((pm_properties(unicode, c.code) & PM_IS_NUMERIC) != kind)
                break;
        }
    }
    return count;
}

size_t pm_scan_single_digits(const pm_unicode *unicode, pm_slice text, size_t at,
                             pm_byte_range *words)
{
    return scan_digits(unicode, text, at, words, true);
}

size_t pm_scan_digit_runs(const pm_unicode *unicode, pm_slice text, size_t at, pm_byte_range *words)
{
    return scan_digits(unicode, text, at, words, false);
}
