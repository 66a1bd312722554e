/* The properties of characters as the `tokenizers` package sees them. */
#ifndef PM_TEXT_UNICODE_PROPERTIES_H
#define PM_TEXT_UNICODE_PROPERTIES_H

#include "base/utf8.h"

/* The general categories. The controls that are white space are split from Cc, so that \s is a
 * union of categories like any other class. */
/* clang-format off */
enum {
    PM_CN, PM_LU, PM_LL, PM_LT, PM_LM, PM_LO, PM_MN, PM_MC, PM_ME, PM_ND, PM_NL, PM_NO,
    PM_PC, PM_PD, PM_PS, PM_PE, PM_PI, PM_PF, PM_PO, PM_SM, PM_SC, PM_SK, PM_SO,
    PM_ZS, PM_ZL, PM_ZP, PM_CC, PM_CF, PM_CO, PM_CC_SPACE, PM_NUM_CATEGORIES
};
/* clang-format on */

/* Sets of categories, one bit each. */
enum {
    PM_ANY_CATEGORY = (1 << PM_NUM_CATEGORIES) - 1,
    PM_LETTERS = 1 << PM_LU | 1 << PM_LL | 1 << PM_LT | 1 << PM_LM | 1 << PM_LO,
    PM_MARKS = 1 << PM_MN | 1 << PM_MC | 1 << PM_ME,
    PM_NUMBERS = 1 << PM_ND | 1 << PM_NL | 1 << PM_NO,
    PM_SPACES = 1 << PM_ZS | 1 << PM_ZL | 1 << PM_ZP | 1 << PM_CC_SPACE,
};

/* A character's properties are its category and these flags. */
enum {
    PM_CATEGORY_BITS = 31,
    PM_IS_NUMERIC = 32,         /* The Digits pre-tokenizer splits it off. */
    PM_IS_WORD = 64,            /* As `single_word` and the Whitespace pre-tokenizer mean it. */
    PM_IS_NFC_BASE = 128,       /* NFC may combine it with unstable characters that follow. */
    PM_IS_NFC_UNSTABLE = 256,   /* NFC may replace it, move it or join it to what precedes. */
    PM_IS_COMPOSITE = 512,      /* NFD replaces it. */
    PM_IS_COMPATIBILITY = 1024, /* NFKD replaces it, and not as NFD does. */
    PM_IS_CAPITAL = 2048,       /* Lowercase replaces it. */
    PM_IS_PUNCTUATION = 4096,   /* The Punctuation pre-tokenizer splits it off. */
};

/* The properties of the first plane, unpacked for speed. */
typedef struct pm_unicode {
    uint16_t properties[0x10000];
    bool is_15_1;
} pm_unicode;

void pm_unicode_init(pm_unicode *unicode);

/* The same with the characters that Unicode 16 added unassigned, as they are for llama.cpp. */
void pm_unicode_init_15_1(pm_unicode *unicode);

/* The properties of any character, by a search of the packed table. */
uint32_t pm_unicode_search(uint32_t code);

/* The same, in the version of `unicode`. */
uint32_t pm_unicode_look_up(const pm_unicode *unicode, uint32_t code);

static inline uint32_t pm_properties(const pm_unicode *unicode, uint32_t code)
{
    return code < 0x10000 ? unicode->properties[code] : pm_unicode_look_up(unicode, code);
}

static inline bool pm_is_in(const pm_unicode *unicode, uint32_t code, uint32_t categories)
{
    return categories >> (pm_properties(unicode, code) & PM_CATEGORY_BITS) & 1;
}

/* The first character of the lower case of one that PM_IS_CAPITAL. */
uint32_t pm_lower_case(uint32_t capital);

/* The classes of Unicode's annex 29, with those of Indic conjuncts and emoji. */
typedef enum pm_grapheme_class {
    PM_GRAPHEME_OTHER,
    PM_GRAPHEME_CONTROL,
    PM_GRAPHEME_PREPEND,
    PM_GRAPHEME_SPACING_MARK,
    PM_GRAPHEME_PLAIN_EXTEND, /* It cannot stand inside a conjunct. */
    PM_GRAPHEME_EXTEND,       /* The zero-width joiner is one. */
    PM_GRAPHEME_LINKER,
    PM_GRAPHEME_CONSONANT,
    PM_GRAPHEME_PICTOGRAPH,
    PM_GRAPHEME_LEADING_JAMO,
    PM_GRAPHEME_VOWEL_JAMO,
    PM_GRAPHEME_TRAILING_JAMO,
    PM_GRAPHEME_SYLLABLE,
} pm_grapheme_class;

pm_grapheme_class pm_grapheme_class_of(uint32_t code);

typedef struct pm_quoted {
    char text[96];
} pm_quoted;

/* Bytes made fit for a message: in quotes, with controls escaped, and cut short if they are many
 * or stop being UTF-8. */
pm_quoted pm_quote(pm_slice text);

#endif
