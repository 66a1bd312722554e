/* Where the word that starts at `at` ends, under each common pattern. Only for scanners.c. */
#ifndef PM_TEXT_STEPS_WORD_RULES_H
#define PM_TEXT_STEPS_WORD_RULES_H

#include "text/steps/ascii.h"
#include "text/steps/classes.h"
#include "text/unicode/properties.h"

#define HOT static inline __attribute__((always_inline))

enum {
    OTHERS = PM_ANY_CATEGORY & ~(PM_LETTERS | PM_NUMBERS | PM_SPACES),
    CASELESS = 1 << PM_LM | 1 << PM_LO | PM_MARKS,
    UPPER = 1 << PM_LU | 1 << PM_LT | CASELESS,
    LOWER = 1 << PM_LL | CASELESS,
    SIGNS = (1 << PM_ZS) - (1 << PM_PC), /* Punctuation and symbols. */
    HAN_LETTER = 1 << PM_NUM_CATEGORIES, /* It is in no other set. */
};

/* Many patterns differ from a common one only in what they take some characters for. */
typedef enum dialect {
    PLAIN,
    MARKS_ARE_LETTERS,
    ONLY_ASCII_HAS_CASE, /* And a mark is a symbol. */
    HAN_STANDS_APART,    /* A letter or a mark of that script continues no word. */
    TILDE_IS_NO_SIGN,
} dialect;

typedef struct input {
    const pm_unicode *unicode;
    const uint8_t *bytes;
    size_t size;
    dialect dialect;
} input;

typedef struct glimpse {
    uint32_t category; /* As a set; empty at the end of the text. */
    size_t end;
} glimpse;

HOT bool is_han(uint32_t code)
{
    return code >= 0x2E80 && ((code >= 0x4E00 && code <= 0x9FFF) || pm_is_han(code));
}

HOT uint32_t category_of(input in, uint32_t code)
{
    const uint32_t category = 1u << (pm_properties(in.unicode, code) & PM_CATEGORY_BITS);
    if (in.dialect == MARKS_ARE_LETTERS && (category & PM_MARKS))
        return 1 << PM_LO;
    if (in.dialect == ONLY_ASCII_HAS_CASE && (category & (PM_LETTERS | PM_MARKS)) && code >= 0x80)
        return category & PM_LETTERS ? 1 << PM_LO : 1 << PM_SO;
    if (in.dialect == HAN_STANDS_APART && (category & CASELESS) && is_han(code))
        return category & PM_LETTERS ? HAN_LETTER : 1 << PM_SO;
    return in.dialect == TILDE_IS_NO_SIGN && code == '~' ? 1 << PM_CC : category;
}

HOT glimpse look(input in, size_t at)
{
    if (at == in.size)
        return (glimpse){0, at};
    const pm_char c = pm_char_at(in.bytes + at);
    return (glimpse){category_of(in, c.code), at + c.size};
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

/* \s*[\r\n]+|\s+(?!\S)|\s+ */
HOT size_t end_of_lines_or_spaces(input in, size_t at)
{
    for (size_t end = skip(in, at, PM_SPACES); end > at; end--)
        if (is_newline(in.bytes[end - 1]))
            return end;
    return end_of_spaces(in, at);
}

/* \p{N}{0,digits} */
HOT size_t skip_digits(input in, size_t at, int digits)
{
    for (int i = 0; i < digits && (look(in, at).category & PM_NUMBERS); i++)
        at = look(in, at).end;
    return at;
}

/* [\r\n/]*, the slash by choice */
HOT size_t skip_newlines(input in, size_t at, bool with_slash)
{
    while (is_newline(byte_at(in, at)) || (with_slash && byte_at(in, at) == '/'))
        at++;
    return at;
}

/* \p{N}{1,digits}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+, the slash by choice */
HOT size_t end_of_non_word(input in, size_t at, int digits, bool with_slash)
{
    const size_t end = skip_digits(in, at, digits);
    if (end > at)
        return end;
    const glimpse first = look(in, at + (in.bytes[at] == ' '));
    return first.category & OTHERS ? skip_newlines(in, skip(in, first.end, OTHERS), with_slash)
                                   : end_of_lines_or_spaces(in, at);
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

/* A word of o200k without its contraction, or 0 where there is none */
HOT size_t end_of_cased_word(input in, size_t at)
{
    const size_t start = skip_word_prefix(in, at);
    size_t end = end_of_lower_word(in, start);
    if (!end && (look(in, at).category & PM_MARKS))
        end = end_of_lower_word(in, at); /* A mark can be the prefix or the word. */
    if (!end && (look(in, start).category & UPPER))
        end = skip(in, start, UPPER);
    return end;
}

HOT size_t end_of_tekken_word(input in, size_t at)
{
    const size_t end = end_of_cased_word(in, at);
    return end ? end : end_of_non_word(in, at, 1, true);
}

HOT size_t end_of_o200k_word(input in, size_t at, folding cases, bool with_slash)
{
    const size_t end = end_of_cased_word(in, at);
    return end ? skip_contraction(in, end, cases) : end_of_non_word(in, at, 3, with_slash);
}

HOT size_t end_of_kimi_word(input in, size_t at)
{
    size_t end = at;
    while (end < in.size && is_han(pm_char_at(in.bytes + end).code))
        end += pm_char_at(in.bytes + end).size;
    return end > at ? end : end_of_o200k_word(in, at, ANY_CASE, false);
}

/* ---- Rules that leave gaps between their matches. Each gap is a word too. ---- */

HOT bool is_ascii_letter(int byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* DeepSeek-V3's main pattern, or 0 where that does not match */
HOT size_t end_of_deepseek_match(input in, size_t at)
{
    const uint32_t letters = PM_LETTERS | PM_MARKS;
    const glimpse first = look(in, at), second = look(in, first.end);
    const bool is_ascii_sign =
        in.bytes[at] <= '~' && (first.category & SIGNS || in.bytes[at] == '~');
    if (is_ascii_sign && is_ascii_letter(byte_at(in, first.end))) {
        size_t end = second.end;
        while (is_ascii_letter(byte_at(in, end)))
            end++;
        return end;
    }
    const bool is_prefix = !(first.category & SIGNS) && !is_newline(in.bytes[at]);
    if (first.category & letters || (is_prefix && second.category & letters))
        return skip(in, first.end, letters);
    if (first.category & SIGNS || (in.bytes[at] == ' ' && second.category & SIGNS))
        return skip_newlines(in, skip(in, first.end, SIGNS), false);
    return first.category & PM_SPACES ? end_of_lines_or_spaces(in, at) : 0;
}

HOT size_t end_of_deepseek_word(input in, size_t at)
{
    const size_t end = end_of_deepseek_match(in, at);
    if (end)
        return end;
    do
        at = look(in, at).end;
    while (at < in.size && !end_of_deepseek_match(in, at));
    return at;
}

/* \p{N}{1,digits} */
HOT size_t end_of_number_or_gap(input in, size_t at, int digits)
{
    const size_t end = skip_digits(in, at, digits);
    if (end > at)
        return end;
    for (glimpse next; (next = look(in, at)).category & ~(uint32_t)PM_NUMBERS;) {
        if (in.bytes[at] >= 0x80 || in.size - at < PM_ASCII_BLOCK) {
            at = next.end;
            continue;
        }
        const pm_ascii_masks m = pm_ascii_classify(in.bytes + at);
        const uint64_t stops = m.digits | m.foreign;
        at += stops ? (size_t)__builtin_ctzll(stops) : PM_ASCII_BLOCK;
    }
    return at;
}

/* [0-9]{3} */
HOT size_t end_of_triple_or_gap(input in, size_t at)
{
    for (size_t end = at, run = 0; end < in.size;) {
        run = pm_is_digit((char)in.bytes[end++]) ? run + 1 : 0;
        if (run == 3)
            return end - run > at ? end - run : end;
    }
    return in.size;
}

HOT bool is_cjk(uint32_t code)
{
    return (code >= 0x3040 && code <= 0x30FF) || (code >= 0x4E00 && code <= 0x9FA5);
}

/* [\u3040-\u30FF\u4E00-\u9FA5]+ */
HOT size_t end_of_cjk_or_gap(input in, size_t at)
{
    const pm_slice text = {(const char *)in.bytes, in.size};
    const bool is_match = is_cjk(pm_char_at(in.bytes + at).code);
    while (at < in.size) {
        const pm_char c = pm_char_at(in.bytes + at);
        if (is_cjk(c.code) != is_match)
            break;
        at = c.size == 1 ? pm_skip_ascii(text, at) : at + c.size;
    }
    return at;
}

/* The Digits pre-tokenizer */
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

#endif
