/* The most common split patterns, written out by hand. The tests hold each to its pattern. */
#ifndef PM_TEXT_STEPS_SCANNERS_H
#define PM_TEXT_STEPS_SCANNERS_H

#include "text/unicode/properties.h"

#include <philomark/text.h>

/* Words travel in batches of up to this many. */
enum { PM_WORD_BATCH = 512 };

/*
 * Lists the next words of `text`, at most PM_WORD_BATCH, and returns their number. The text is
 * valid UTF-8, and `at` is before its end: 0, or where the last listed word ended. Words are in
 * order and never empty. What lies between two is dropped, and a count of 0 drops all the rest. The
 * unused part of `words` may be overwritten.
 */
typedef size_t pm_scan_fn(const pm_unicode *unicode, pm_slice text, size_t at,
                          pm_byte_range *words);

/*
 * Patterns that the GGUF families share, and their parts. A scanner serves only a pattern of the
 * same text.
 */
/* clang-format off */
#define PM_PATTERN_ASCII_CONTRACTION "(?:'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL]))"
#define PM_PATTERN_PREFIX "[^\\r\\n\\p{L}\\p{N}]?"
#define PM_PATTERN_OTHERS " ?[^\\s\\p{L}\\p{N}]+"
#define PM_PATTERN_SPACES "\\s+(?!\\S)|\\s+"
#define PM_PATTERN_LINES_AND_SPACES "\\s*[\\r\\n]+|" PM_PATTERN_SPACES
#define PM_PATTERN_NON_WORD(digits, slash) \
    "\\p{N}" digits "|" PM_PATTERN_OTHERS "[\\r\\n" slash "]*|" PM_PATTERN_LINES_AND_SPACES
#define PM_PATTERN_GPT2 \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+|" PM_PATTERN_OTHERS "|" PM_PATTERN_SPACES
#define PM_PATTERN_LLAMA3(contraction, digits) \
    contraction "|" PM_PATTERN_PREFIX "\\p{L}+|" PM_PATTERN_NON_WORD(digits, "")
#define PM_PATTERN_QWEN35(contraction) \
    contraction "|" PM_PATTERN_PREFIX "[\\p{L}\\p{M}]+|\\p{N}|" \
    " ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" PM_PATTERN_LINES_AND_SPACES

/* For llama.cpp only ASCII has case here, and a combining mark ends a word. */
#define PM_PATTERN_GGUF_CASED_WORD \
    PM_PATTERN_PREFIX "(?:[^\\P{L}a-z]*[^\\P{L}A-Z]+|[^\\P{L}a-z]+[^\\P{L}A-Z]*)"
#define PM_PATTERN_GGUF_TEKKEN PM_PATTERN_GGUF_CASED_WORD "|" PM_PATTERN_NON_WORD("", "/")
#define PM_PATTERN_GGUF_O200K \
    PM_PATTERN_GGUF_CASED_WORD PM_PATTERN_ASCII_CONTRACTION "?|" PM_PATTERN_NON_WORD("{1,3}", "/")
#define PM_PATTERN_GGUF_HAN \
    "\\u3400-\\u4DBF\\u4E00-\\u9FFF\\uF900-\\uFAFF\\x{20000}-\\x{2A6DF}\\x{2A700}-\\x{2EBEF}" \
    "\\x{2F800}-\\x{2FA1F}"
#define PM_PATTERN_GGUF_KIMI \
    "[" PM_PATTERN_GGUF_HAN "]+|" PM_PATTERN_PREFIX "[^\\P{L}" PM_PATTERN_GGUF_HAN "]+" \
    PM_PATTERN_ASCII_CONTRACTION "?|" PM_PATTERN_NON_WORD("{1,3}", "")
#define PM_PATTERN_GGUF_SEED \
    PM_PATTERN_ASCII_CONTRACTION "|" PM_PATTERN_PREFIX "\\p{L}+|\\p{N}|" PM_PATTERN_OTHERS "|" \
    PM_PATTERN_LINES_AND_SPACES

/* Punctuation and symbols, among which llama.cpp does not count the tilde. */
#define PM_PATTERN_GGUF_SIGN "[^\\p{L}\\p{M}\\p{N}\\p{Z}\\p{C}~]"
#define PM_PATTERN_GGUF_DEEPSEEK \
    "[!-/:-@\\[-`{-~][A-Za-z]+|(?:(?!" PM_PATTERN_GGUF_SIGN ")[^\\r\\n\\p{L}])?[\\p{L}\\p{M}]+|" \
    " ?" PM_PATTERN_GGUF_SIGN "+[\\r\\n]*|" PM_PATTERN_LINES_AND_SPACES
/* clang-format on */

typedef struct pm_scanner {
    const char *pattern;
    pm_scan_fn *scan;
} pm_scanner;

/* The last has no pattern. */
extern const pm_scanner pm_scanners[];
enum { PM_SCAN_GPT2 };

/*
 * The scanner that lists the pattern's matches, and the gaps between them unless `drops_gaps`. NULL
 * if there is none.
 */
pm_scan_fn *pm_scanner_of(pm_slice source, bool drops_gaps);

/* The Digits pre-tokenizer, with and without `individual_digits`. */
pm_scan_fn pm_scan_single_digits, pm_scan_digit_runs;

#endif
