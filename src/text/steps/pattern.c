#include "text/steps/pattern.h"

#include "text/steps/syntax.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { FIRST_SYMBOL = 0x80, MAX_SYMBOLS = 0x80, MAX_STACK_SIZE = 64 << 20 };

/* Characters that no range of the pattern divides, and their symbols by category. */
typedef struct interval {
    uint32_t first;
    uint8_t symbols[PM_NUM_CATEGORIES];
} interval;

struct pm_pattern {
    pcre2_code *code;
    bool has_jit;
    PM_ARRAY(interval) intervals; /* In order, from U+0080. */
};

static bool set_has(const pm_syntax *syntax, const pm_char_set *set, uint32_t code,
                    uint32_t category)
{
    bool is_listed = set->categories >> category & 1;
    for (size_t i = set->first_range; i < set->end_range && !is_listed; i++)
        is_listed = code >= syntax->ranges.items[i].first && code <= syntax->ranges.items[i].last;
    return is_listed != set->negated;
}

/* The interval that holds `code`, which is not ASCII. */
static interval *interval_of(const pm_pattern *pattern, uint32_t code)
{
    interval *found = pattern->intervals.items;
    for (size_t count = pattern->intervals.count; count > 1; count -= count / 2)
        found += found[count / 2].first <= code ? count / 2 : 0;
    return found;
}

/* Makes an interval start at `code`. There is room for it. */
static void divide_at(pm_pattern *pattern, uint32_t code)
{
    if (code < FIRST_SYMBOL || interval_of(pattern, code)->first == code)
        return;
    interval *next = interval_of(pattern, code) + 1;
    const interval *end = pattern->intervals.items + pattern->intervals.count++;
    memmove(next + 1, next, (size_t)(end - next) * sizeof *next);
    *next = (interval){.first = code};
}

/* Gives different symbols to characters that shared one, if only some of them are in `set`. */
static pm_status refine_alphabet(pm_pattern *pattern, const pm_syntax *syntax,
                                 const pm_char_set *set, pm_error *error)
{
    uint8_t renamed[256][2] = {{0}};
    int n_symbols = 0;
    for (size_t i = 0; i < pattern->intervals.count; i++) {
        interval *part = &pattern->intervals.items[i];
        for (uint32_t category = 0; category < PM_NUM_CATEGORIES; category++) {
            uint8_t *symbol = &part->symbols[category];
            uint8_t *name = &renamed[*symbol][set_has(syntax, set, part->first, category)];
            if (*name == 0 && n_symbols == MAX_SYMBOLS)
                return PM_FAIL(error, PM_ERR_LIMIT,
                               "a Split pattern passes the limit of %d kinds of character",
                               MAX_SYMBOLS);
            if (*name == 0)
                *name = (uint8_t)(FIRST_SYMBOL + n_symbols++);
            *symbol = *name;
        }
    }
    return PM_OK;
}

static pm_status choose_alphabet(pm_pattern *pattern, const pm_syntax *syntax, pm_error *error)
{
    PM_TRY(pm_allocated(PM_GROW(pattern->intervals, 2 * syntax->ranges.count + 1), error));
    pattern->intervals.items[pattern->intervals.count++] = (interval){.first = FIRST_SYMBOL};
    for (size_t i = 0; i < syntax->ranges.count; i++) {
        divide_at(pattern, syntax->ranges.items[i].first);
        divide_at(pattern, syntax->ranges.items[i].last + 1);
    }
    for (size_t i = 0; i < syntax->sets.count; i++)
        PM_TRY(refine_alphabet(pattern, syntax, &syntax->sets.items[i], error));
    return PM_OK;
}

static void write_class(const pm_pattern *pattern, const pm_syntax *syntax, const pm_char_set *set,
                        pm_buffer *out)
{
    bool members[256] = {0};
    for (uint32_t code = 0; code < FIRST_SYMBOL; code++)
        members[code] = set_has(syntax, set, code, pm_unicode_search(code) & PM_CATEGORY_BITS);
    for (size_t i = 0; i < pattern->intervals.count; i++) {
        const interval *part = &pattern->intervals.items[i];
        for (uint32_t category = 0; category < PM_NUM_CATEGORIES; category++)
            members[part->symbols[category]] = set_has(syntax, set, part->first, category);
    }

    pm_buffer_puts(out, "[");
    for (unsigned byte = 0; byte < 256; byte++)
        if (members[byte])
            pm_buffer_printf(out, "\\x%02X", byte);
    pm_buffer_puts(out, "]");
}

static bool write_translation(const pm_pattern *pattern, const pm_syntax *syntax, pm_buffer *out)
{
    for (size_t i = 0, set = 0; i < syntax->skeleton.size; i++) {
        if (syntax->skeleton.data[i] == PM_SET_MARK)
            write_class(pattern, syntax, &syntax->sets.items[set++], out);
        else
            pm_buffer_append(out, &syntax->skeleton.data[i], 1);
    }
    return !out->failed;
}

static pm_status compile_translation(pm_pattern *pattern, pm_slice translation, pm_error *error)
{
    int fault;
    PCRE2_SIZE offset;
    pattern->code = pcre2_compile(pm_bytes(translation), translation.size, PCRE2_ALLOW_EMPTY_CLASS,
                                  &fault, &offset, NULL);
    if (!pattern->code) {
        PM_TRY(pm_allocated(fault != PCRE2_ERROR_HEAP_FAILED, error));
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(fault, reason, sizeof reason);
        return PM_FAIL(error, PM_ERR_UNSUPPORTED, "a Split pattern is not supported: %s", reason);
    }
    uint32_t matches_empty = 1;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_MATCHEMPTY, &matches_empty);
    if (matches_empty)
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "a Split pattern that can match the empty string is not supported");
    pattern->has_jit = pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE) == 0;
    return PM_OK;
}

static pm_status build(pm_pattern *pattern, const pm_syntax *syntax, pm_error *error)
{
    PM_TRY(choose_alphabet(pattern, syntax, error));
    pm_buffer translation = {0};
    pm_status status = pm_allocated(write_translation(pattern, syntax, &translation), error);
    if (status == PM_OK)
        status = compile_translation(pattern, pm_buffer_slice(&translation), error);
    pm_buffer_free(&translation);
    return status;
}

pm_status pm_pattern_compile(pm_slice source, bool is_literal, pm_pattern **pattern,
                             pm_error *error)
{
    *pattern = calloc(1, sizeof **pattern);
    PM_TRY(pm_allocated(*pattern != NULL, error));
    pm_syntax syntax = {0};
    pm_status status = pm_syntax_parse(&syntax, source, is_literal, error);
    if (status == PM_OK)
        status = build(*pattern, &syntax, error);
    pm_syntax_release(&syntax);
    if (status != PM_OK) {
        pm_pattern_destroy(*pattern);
        *pattern = NULL;
    }
    return status;
}

void pm_pattern_destroy(pm_pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    free(pattern->intervals.items);
    free(pattern);
}

static bool write_symbols(const pm_pattern *pattern, const pm_unicode *unicode, pm_slice text,
                          pm_buffer *symbols)
{
    symbols->size = 0;
    uint8_t *out = (uint8_t *)pm_buffer_reserve(symbols, text.size);
    if (!out)
        return false;
    for (size_t at = 0; at < text.size;) {
        const pm_char c = pm_char_at(text.data + at);
        const uint32_t category = pm_properties(unicode, c.code) & PM_CATEGORY_BITS;
        *out++ = c.size == 1 ? (uint8_t)c.code : interval_of(pattern, c.code)->symbols[category];
        at += c.size;
    }
    symbols->size = (size_t)((char *)out - symbols->data);
    return true;
}

pm_status pm_matcher_start(pm_matcher *matcher, const pm_pattern *pattern,
                           const pm_unicode *unicode, pm_slice text, pm_error *error)
{
    if (!matcher->data)
        matcher->data = pcre2_match_data_create(1, NULL);
    if (!matcher->context)
        matcher->context = pcre2_match_context_create(NULL);
    PM_TRY(pm_allocated(matcher->data && matcher->context, error));
    /* Enough steps to back out of a long run many times, and too few for a runaway pattern. */
    pcre2_set_match_limit(matcher->context, (uint32_t)PM_MIN(100000 + 64 * text.size, UINT32_MAX));

    matcher->pattern = pattern;
    matcher->text = matcher->subject = text;
    matcher->text_at = matcher->subject_at = 0;
    if (pm_skip_ascii(text, 0) < text.size) {
        PM_TRY(pm_allocated(write_symbols(pattern, unicode, text, &matcher->symbols), error));
        matcher->subject = pm_buffer_slice(&matcher->symbols);
    }
    return PM_OK;
}

/* Moves on to an offset of the subject, and returns that of the text. */
static size_t advance(pm_matcher *matcher, size_t subject_at)
{
    size_t at = matcher->text_at;
    if (matcher->subject.data == matcher->text.data)
        at = subject_at;
    else
        for (size_t i = matcher->subject_at; i < subject_at; i++)
            at += pm_char_at(matcher->text.data + at).size;
    matcher->subject_at = subject_at;
    return matcher->text_at = at;
}

static int search(const pm_matcher *matcher)
{
    return (matcher->pattern->has_jit ? pcre2_jit_match : pcre2_match)(
        matcher->pattern->code, pm_bytes(matcher->subject), matcher->subject.size,
        matcher->subject_at, 0, matcher->data, matcher->context);
}

pm_status pm_matcher_next(pm_matcher *matcher, pm_byte_range *match, pm_error *error)
{
    int result = search(matcher);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT && !matcher->stack) {
        matcher->stack = pcre2_jit_stack_create(1 << 16, MAX_STACK_SIZE, NULL);
        PM_TRY(pm_allocated(matcher->stack != NULL, error));
        pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
        result = search(matcher);
    }
    if (result == PCRE2_ERROR_NOMATCH) {
        *match = (pm_byte_range){matcher->text.size, matcher->text.size};
        return PM_OK;
    }
    PM_TRY(pm_allocated(result != PCRE2_ERROR_NOMEMORY, error));
    if (result < 0)
        return PM_FAIL(error, PM_ERR_LIMIT,
                       "the tokenizer's Split pattern passes its limit of steps on this text");
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(matcher->data);
    match->start = advance(matcher, found[0]);
    match->end = advance(matcher, found[1]);
    return PM_OK;
}

void pm_matcher_release(pm_matcher *matcher)
{
    pm_buffer_free(&matcher->symbols);
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    pcre2_jit_stack_free(matcher->stack);
}
