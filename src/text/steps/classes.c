#include "text/steps/classes.h"

#include "base/array.h"

#include <oniguruma.h>

/* Its place in `ranges` has a count, then the first and the last character of that many ranges. */
typedef struct named_class {
    const char *name;
    uint32_t place;
} named_class;

/* Defines `ranges`, `classes` and HAN_CLASS. Oniguruma's own classes come first, in its order. */
#include "text/steps/classes.inc"

/*
 * Case, spaces, hyphens and underscores do not count. \p{Word} is left out, since Oniguruma's
 * versions differ on whether it is \w or [\w].
 */
/* NOLINTNEXTLINE(readability-non-const-parameter): Oniguruma sets the type */
static int class_by_name(OnigEncoding encoding, OnigUChar *start, OnigUChar *end)
{
    (void)encoding;
    char name[32];
    size_t size = 0;
    for (const OnigUChar *at = start; at < end && size < sizeof name; at++)
        if (*at != ' ' && *at != '-' && *at != '_')
            name[size++] = (char)*at;
    for (size_t i = 0; i < PM_COUNT(classes); i++)
        if (i != ONIGENC_CTYPE_WORD &&
            pm_slice_is_any_case((pm_slice){name, size}, classes[i].name))
            return (int)i;
    return ONIGERR_INVALID_CHAR_PROPERTY_NAME;
}

static int class_ranges(OnigCtype class, OnigCodePoint *first_multibyte,
                        const OnigCodePoint *found[])
{
    *first_multibyte = 0x80;
    *found = &ranges[classes[class].place];
    return ONIG_NORMAL;
}

static int class_has(OnigCodePoint code, OnigCtype class)
{
    /* Oniguruma has a second table for Latin-1, by which a \w outside brackets matches U+00B2. */
    if (code <= 0xFF && class <= ONIGENC_MAX_STD_CTYPE)
        return OnigEncodingUTF8.is_code_ctype(code, class);
    const OnigCodePoint *list = &ranges[classes[class].place], *range = list + 1;
    for (size_t count = *list; count > 1; count -= count / 2)
        range += range[count / 2 * 2] <= code ? count / 2 * 2 : 0;
    return *list > 0 && code >= range[0] && code <= range[1];
}

uint32_t pm_stand_in(const pm_unicode *unicode, uint32_t code)
{
    if (unicode->is_15_1 && pm_is_in(unicode, code, 1 << PM_CN))
        while ((pm_unicode_search(code) & PM_CATEGORY_BITS) != PM_CN)
            code++;
    return code;
}

bool pm_is_han(uint32_t code)
{
    return class_has(code, HAN_CLASS);
}

/* Runs of capitals and their small letters that Unicode paired in versions 14 to 16. */
/* clang-format off */
static const struct { OnigCodePoint capital, small, count; } new_pairs[] = {
    {0x1C89, 0x1C8A, 1}, {0x2C2F, 0x2C5F, 1}, {0xA7C0, 0xA7C1, 1}, {0xA7CB, 0x0264, 1},
    {0xA7CC, 0xA7CD, 1}, {0xA7D0, 0xA7D1, 1}, {0xA7D6, 0xA7D7, 1}, {0xA7D8, 0xA7D9, 1},
    {0xA7DA, 0xA7DB, 1}, {0xA7DC, 0x019B, 1}, {0x10570, 0x10597, 11}, {0x1057C, 0x105A3, 15},
    {0x1058C, 0x105B3, 7}, {0x10594, 0x105BB, 2}, {0x10D50, 0x10D70, 22},
};
/* clang-format on */

typedef struct case_pair {
    OnigCodePoint capital, small;
} case_pair;

static bool find_new_pair(OnigCaseFoldType flags, OnigCodePoint code, case_pair *pair)
{
    for (size_t i = 0; i < PM_COUNT(new_pairs) && !(flags & ONIGENC_CASE_FOLD_ASCII_ONLY); i++) {
        const OnigCodePoint place = PM_MIN(code - new_pairs[i].capital, code - new_pairs[i].small);
        *pair = (case_pair){new_pairs[i].capital + place, new_pairs[i].small + place};
        if (place < new_pairs[i].count)
            return true;
    }
    return false;
}

/* For a back-reference that ignores case. */
static int fold_case(OnigCaseFoldType flags, const OnigUChar **at, const OnigUChar *end,
                     OnigUChar *folded)
{
    const pm_char c = pm_char_at(*at);
    case_pair pair;
    if (!find_new_pair(flags, c.code, &pair))
        return OnigEncodingUTF8.mbc_case_fold(flags, at, end, folded);
    *at += c.size;
    return (int)pm_utf8_write((char *)folded, pair.small);
}

/* For a literal that ignores case. */
static int list_other_cases(OnigCaseFoldType flags, const OnigUChar *at, const OnigUChar *end,
                            OnigCaseFoldCodeItem others[])
{
    const OnigCodePoint code = OnigEncodingUTF8.mbc_to_code(at, end);
    case_pair pair;
    if (!find_new_pair(flags, code, &pair))
        return OnigEncodingUTF8.get_case_fold_codes_by_str(flags, at, end, others);
    others[0] = (OnigCaseFoldCodeItem){.byte_len = OnigEncodingUTF8.mbc_enc_len(at),
                                       .code_len = 1,
                                       .code = {code == pair.small ? pair.capital : pair.small}};
    return 1;
}

/* For a class that ignores case. */
static int visit_case_pairs(OnigCaseFoldType flags, OnigApplyAllCaseFoldFunc visit, void *context)
{
    int result = OnigEncodingUTF8.apply_all_case_fold(flags, visit, context);
    for (size_t i = 0; i < PM_COUNT(new_pairs) && !(flags & ONIGENC_CASE_FOLD_ASCII_ONLY); i++) {
        for (OnigCodePoint place = 0; place < new_pairs[i].count && result == 0; place++) {
            case_pair pair = {new_pairs[i].capital + place, new_pairs[i].small + place};
            result = visit(pair.capital, &pair.small, 1, context);
            if (result == 0)
                result = visit(pair.small, &pair.capital, 1, context);
        }
    }
    return result;
}

OnigEncodingType pm_pattern_encoding(void)
{
    OnigEncodingType encoding = OnigEncodingUTF8;
    encoding.property_name_to_ctype = class_by_name;
    encoding.get_ctype_code_range = class_ranges;
    encoding.is_code_ctype = class_has;
    encoding.mbc_case_fold = fold_case;
    encoding.get_case_fold_codes_by_str = list_other_cases;
    encoding.apply_all_case_fold = visit_case_pairs;
    return encoding;
}
