/* Where the word that starts at `at` ends, under each common pattern. Only for scanners.c. */
#ifndef PM_TEXT_STEPS_WORD_RULES_H
#define PM_TEXT_STEPS_WORD_RULES_H

#include "text/steps/classes.h"
#include "text/unicode/properties.h"

#define HOT static inline __attribute__((always_inline))

/* Each common pattern is one of four, with a few settings. */
typedef struct rules {
    enum { GPT2, LLAMA3, O200K, DEEPSEEK } family;
    int digits; /* The most in a word. */
    /* With ANY_CASE, the long s is an s too. */
    enum { NO_CONTRACTIONS, LOWER_CASE, ASCII_CASE, ANY_CASE } contractions;
    enum { NO_TAIL, NEWLINES, NEWLINES_AND_SLASHES } tail; /* What may follow a run of symbols. */
    enum { MARKS_AS_THEY_ARE, MARKS_AS_LETTERS, MARKS_AS_SYMBOLS } marks;
    enum { ALL_CAPITALS, ASCII_CAPITALS, NO_CAPITALS } capitals;
    bool (*is_han)(uint32_t code); /* If set, such characters make words of their own. */
    bool tilde_is_no_sign;
} rules;

typedef struct input {
    const rules *rules;
    const pm_unicode *unicode;
    const uint8_t *bytes;
    size_t size;
} input;

/* Sets of categories. */
enum {
    OTHERS = PM_ANY_CATEGORY & ~(PM_LETTERS | PM_NUMBERS | PM_SPACES),
    CAPITALS = 1 << PM_LU | 1 << PM_LT,
    CASELESS = 1 << PM_LM | 1 << PM_LO | PM_MARKS,
    UPPER = CAPITALS | CASELESS,
    LOWER = 1 << PM_LL | CASELESS,
    SIGNS = (1 << PM_ZS) - (1 << PM_PC), /* Punctuation and symbols. */
    HAN_LETTER = 1 << PM_NUM_CATEGORIES, /* It is in no other set. */
};

/* What the rules take a character for, as a set. */
HOT uint32_t category_of(input in, uint32_t code)
{
    const rules *r = in.rules;
    const uint32_t category = 1u << (pm_properties(in.unicode, code) & PM_CATEGORY_BITS);
    if (r->is_han && (category & CASELESS) && r->is_han(code))
        return category & PM_LETTERS ? HAN_LETTER : 1 << PM_SO;
    if (r->marks != MARKS_AS_THEY_ARE && (category & PM_MARKS))
        return r->marks == MARKS_AS_LETTERS ? 1 << PM_LO : 1 << PM_SO;
    if (r->capitals == NO_CAPITALS && (category & PM_LETTERS))
        return 1 << PM_LL;
    if (r->capitals == ASCII_CAPITALS && (category & PM_LETTERS) && code >= 0x80)
        return 1 << PM_LO;
    return r->tilde_is_no_sign && code == '~' ? 1 << PM_CC : category;
}

typedef struct glimpse {
    uint32_t category; /* As a set; empty at the end of the text. */
    size_t end;
} glimpse;

static inline glimpse look(const input *in, size_t at)
{
    if (at == in->size)
        return (glimpse){0, at};
    const pm_char c = pm_char_at(in->bytes + at);
    return (glimpse){category_of(*in, c.code), at + c.size};
}

static int byte_at(const input *in, size_t at)
{
    return at < in->size ? in->bytes[at] : -1;
}

static bool is_newline(int byte)
{
    return byte == '\r' || byte == '\n';
}

/* [categories]* */
static size_t skip(const input *in, size_t at, uint32_t categories)
{
    for (glimpse next; (next = look(in, at)).category & categories;)
        at = next.end;
    return at;
}

/* (?:'s|'t|'re|'ve|'m|'ll|'d)? */
static size_t skip_contraction(const input *in, size_t at)
{
    if (in->rules->contractions == NO_CONTRACTIONS || byte_at(in, at) != '\'')
        return at;
    const int fold = in->rules->contractions == LOWER_CASE ? 0 : 0x20;
    const int first = byte_at(in, at + 1) | fold, second = byte_at(in, at + 2) | fold;
    if (first == 's' || first == 't' || first == 'm' || first == 'd')
        return at + 2;
    const bool is_long_s = in->rules->contractions == ANY_CASE && byte_at(in, at + 1) == 0xC5 &&
                           byte_at(in, at + 2) == 0xBF;
    const bool is_pair =
        first == 'l' ? second == 'l' : (first == 'r' || first == 'v') && second == 'e';
    return is_long_s || is_pair ? at + 3 : at;
}

/* \s+(?!\S)|\s+ */
static size_t end_of_spaces(const input *in, size_t at)
{
    const size_t end = skip(in, at, PM_SPACES);
    if (end == in->size)
        return end;
    const size_t last = pm_utf8_start((pm_slice){(const char *)in->bytes, in->size}, end - 1);
    return last > at ? last : end;
}

static size_t end_of_gpt2_word(const input *in, size_t at)
{
    const size_t end = skip_contraction(in, at);
    if (end > at)
        return end;
    const glimpse first = look(in, at + (in->bytes[at] == ' '));
    if (first.category & PM_LETTERS)
        return skip(in, first.end, PM_LETTERS);
    if (first.category & OTHERS)
        return skip(in, first.end, OTHERS);
    return first.category & PM_NUMBERS ? skip(in, first.end, PM_NUMBERS) : end_of_spaces(in, at);
}

/* \s*[\r\n]+|\s+(?!\S)|\s+ */
static size_t end_of_lines_or_spaces(const input *in, size_t at)
{
    for (size_t end = skip(in, at, PM_SPACES); end > at; end--)
        if (is_newline(in->bytes[end - 1]))
            return end;
    return end_of_spaces(in, at);
}

/* [\r\n]*, [\r\n/]* or nothing */
static size_t skip_tail(const input *in, size_t at)
{
    while ((in->rules->tail != NO_TAIL && is_newline(byte_at(in, at))) ||
           (in->rules->tail == NEWLINES_AND_SLASHES && byte_at(in, at) == '/'))
        at++;
    return at;
}

/* \p{N}{1,digits}| ?[^\s\p{L}\p{N}]+TAIL|\s*[\r\n]+|\s+(?!\S)|\s+ */
static size_t end_of_non_word(const input *in, size_t at)
{
    size_t end = at;
    for (int i = 0; i < in->rules->digits && (look(in, end).category & PM_NUMBERS); i++)
        end += pm_char_at(in->bytes + end).size;
    if (end > at)
        return end;
    const glimpse first = look(in, at + (in->bytes[at] == ' '));
    return first.category & OTHERS ? skip_tail(in, skip(in, first.end, OTHERS))
                                   : end_of_lines_or_spaces(in, at);
}

/* [^\r\n\p{L}\p{N}]? */
static size_t skip_word_prefix(const input *in, size_t at)
{
    const glimpse first = look(in, at);
    return (first.category & (OTHERS | PM_SPACES)) && !is_newline(in->bytes[at]) ? first.end : at;
}

static size_t end_of_llama3_word(const input *in, size_t at)
{
    const size_t end = skip_contraction(in, at);
    if (end > at)
        return end;
    const glimpse first = look(in, skip_word_prefix(in, at));
    return first.category & PM_LETTERS ? skip(in, first.end, PM_LETTERS) : end_of_non_word(in, at);
}

/* [UPPER]*[LOWER]+, or 0 where that does not match */
static size_t end_of_lower_word(const input *in, size_t at)
{
    size_t end = 0;
    glimpse next = look(in, at);
    for (; next.category & UPPER; next = look(in, next.end))
        end = next.category & LOWER ? next.end : end;
    return next.category & LOWER ? skip(in, next.end, LOWER) : end;
}

static size_t skip_han(const input *in, size_t at)
{
    while (in->rules->is_han && at < in->size && in->rules->is_han(pm_char_at(in->bytes + at).code))
        at += pm_char_at(in->bytes + at).size;
    return at;
}

static size_t end_of_o200k_word(const input *in, size_t at)
{
    size_t end = skip_han(in, at);
    if (end > at)
        return end;
    const size_t start = skip_word_prefix(in, at);
    end = end_of_lower_word(in, start);
    if (!end && (look(in, at).category & PM_MARKS))
        end = end_of_lower_word(in, at); /* A mark can be the prefix or the word. */
    if (!end && (look(in, start).category & UPPER))
        end = skip(in, start, UPPER);
    return end ? skip_contraction(in, end) : end_of_non_word(in, at);
}

static bool is_ascii_letter(int byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* Or 0 where the pattern does not match */
static size_t end_of_deepseek_match(const input *in, size_t at)
{
    const glimpse first = look(in, at), second = look(in, first.end);
    const bool is_sign = first.category & SIGNS;
    if (((is_sign && in->bytes[at] < 0x80) || in->bytes[at] == '~') &&
        is_ascii_letter(byte_at(in, first.end))) {
        size_t end = second.end;
        while (is_ascii_letter(byte_at(in, end)))
            end++;
        return end;
    }
    const bool may_be_prefix = !is_sign && !is_newline(in->bytes[at]);
    if ((first.category & PM_LETTERS) || (may_be_prefix && (second.category & PM_LETTERS)))
        return skip(in, first.end, PM_LETTERS);
    if (is_sign || (in->bytes[at] == ' ' && (second.category & SIGNS)))
        return skip_tail(in, skip(in, first.end, SIGNS));
    return first.category & PM_SPACES ? end_of_lines_or_spaces(in, at) : 0;
}

/* This pattern leaves gaps between its matches, and each gap is a word too. */
static size_t end_of_deepseek_word(const input *in, size_t at)
{
    const size_t end = end_of_deepseek_match(in, at);
    if (end)
        return end;
    do
        at += pm_char_at(in->bytes + at).size;
    while (at < in->size && !end_of_deepseek_match(in, at));
    return at;
}

/* All scanners share one copy, since blocks find nearly all words. */
__attribute__((noinline)) static size_t end_of_word(input in, size_t at)
{
    switch (in.rules->family) {
    case GPT2: return end_of_gpt2_word(&in, at);
    case LLAMA3: return end_of_llama3_word(&in, at);
    case O200K: return end_of_o200k_word(&in, at);
    default: return end_of_deepseek_word(&in, at);
    }
}

#endif
