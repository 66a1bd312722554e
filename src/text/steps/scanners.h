/* The most common split patterns, written out by hand. The tests hold each to its pattern. */
#ifndef PM_TEXT_STEPS_SCANNERS_H
#define PM_TEXT_STEPS_SCANNERS_H

#include "text/unicode/properties.h"

#include <philomark/text.h>

/* Words travel in batches of up to this many. */
enum { PM_WORD_BATCH = 256 };

/* Lists the next batch of words from `at` on, and returns their number. They leave no gaps. */
typedef size_t pm_scan_fn(const pm_unicode *unicode, pm_slice text, size_t at,
                          pm_byte_range *words);

/* The patterns are made of these. A scanner serves only a pattern of exactly the same text. */
/* clang-format off */
#define PM_PATTERN_ASCII_CONTRACTION "(?:'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL]))"
#define PM_PATTERN_PREFIX "[^\\r\\n\\p{L}\\p{N}]?"
#define PM_PATTERN_OTHERS " ?[^\\s\\p{L}\\p{N}]+"
#define PM_PATTERN_SPACES "\\s+(?!\\S)|\\s+"
#define PM_PATTERN_NON_WORD(digits, slash) \
    "\\p{N}" digits "|" PM_PATTERN_OTHERS "[\\r\\n" slash "]*|\\s*[\\r\\n]+|" PM_PATTERN_SPACES
#define PM_PATTERN_GPT2 \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+|" PM_PATTERN_OTHERS "|" PM_PATTERN_SPACES
#define PM_PATTERN_LLAMA3(contraction, digits) \
    contraction "|" PM_PATTERN_PREFIX "\\p{L}+|" PM_PATTERN_NON_WORD(digits, "")
/* clang-format on */

typedef struct pm_scanner {
    const char *pattern;
    pm_scan_fn *scan;
} pm_scanner;

enum {
    PM_SCAN_GPT2,
    PM_SCAN_LLAMA3,
    PM_SCAN_QWEN2,
    PM_SCAN_GGUF_LLAMA3,
    PM_SCAN_GGUF_QWEN2,
    PM_SCAN_O200K,
    PM_SCAN_TEKKEN,
    PM_NUM_SCANNERS
};
extern const pm_scanner pm_scanners[PM_NUM_SCANNERS];

/* The Digits pre-tokenizer, with and without `individual_digits`. */
pm_scan_fn pm_scan_single_digits, pm_scan_digit_runs;

#endif
