/* UTF-8, and the properties of characters as the `tokenizers` package sees them. */
#ifndef PM_TEXT_UNICODE_PROPERTIES_H
#define PM_TEXT_UNICODE_PROPERTIES_H

#include "text/unicode/memory.h"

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
    PM_IS_NUMERIC = 32,       /* The Digits pre-tokenizer splits it off. */
    PM_IS_WORD = 64,          /* It keeps a `single_word` token beside it from matching. */
    PM_IS_NFC_BASE = 128,     /* NFC may combine it with unstable characters that follow. */
    PM_IS_NFC_UNSTABLE = 256, /* NFC may replace it, move it or join it to what precedes. */
};

/* The properties of the first plane, unpacked for speed. */
typedef struct pm_unicode {
    uint16_t properties[0x10000];
} pm_unicode;

void pm_unicode_init(pm_unicode *unicode);

/* The properties of any character, by a search of the packed table. */
uint32_t pm_unicode_search(uint32_t code);

typedef struct pm_char {
    uint32_t code;
    uint32_t size; /* In bytes. */
} pm_char;

/* Decodes one character of valid UTF-8. */
static inline pm_char pm_char_at(const uint8_t *at)
{
    if (at[0] < 0x80)
        return (pm_char){at[0], 1};
    if (at[0] < 0xE0)
        return (pm_char){(at[0] & 31u) << 6 | (at[1] & 63u), 2};
    if (at[0] < 0xF0)
        return (pm_char){(at[0] & 15u) << 12 | (at[1] & 63u) << 6 | (at[2] & 63u), 3};
    return (pm_char){(at[0] & 7u) << 18 | (at[1] & 63u) << 12 | (at[2] & 63u) << 6 | (at[3] & 63u),
                     4};
}

static inline bool pm_utf8_is_continuation(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

/* Where the character that holds byte `at` starts. */
static inline size_t pm_utf8_start(pm_slice text, size_t at)
{
    while (pm_utf8_is_continuation(text.data[at]))
        at--;
    return at;
}

static inline uint32_t pm_properties(const pm_unicode *unicode, uint32_t code)
{
    return code < 0x10000 ? unicode->properties[code] : pm_unicode_search(code);
}

static inline bool pm_is_in(const pm_unicode *unicode, uint32_t code, uint32_t categories)
{
    return categories >> (pm_properties(unicode, code) & PM_CATEGORY_BITS) & 1;
}

/* The value of a hexadecimal digit, or -1. */
static inline int pm_hex_digit(int c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    return (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : -1;
}

/* The first offset from `at` on that is not ASCII, or the size. */
size_t pm_skip_ascii(pm_slice text, size_t at);

/* The size of the longest prefix that is valid UTF-8. */
size_t pm_utf8_valid_size(pm_slice text);

typedef struct pm_quoted {
    char text[96];
} pm_quoted;

/* Valid UTF-8 made fit for a message: in quotes, cut short, and with controls escaped. */
pm_quoted pm_quote(pm_slice text);

#endif
