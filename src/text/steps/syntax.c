#include "text/steps/syntax.h"

enum { MAX_SOURCE_SIZE = 2048, MAX_SETS = 256, END = -1 };

typedef struct reader {
    pm_syntax *syntax;
    pm_slice source;
    size_t at;
    size_t construct;   /* Where the thing being read began. */
    int depth;          /* Of groups. */
    int caseless_depth; /* That of the outermost open (?i: group, or 0. */
    uint32_t previous;  /* The last literal, if nothing that ends a string has followed it. */
    pm_error *error;
} reader;

static int peek(const reader *r)
{
    return r->at < r->source.size ? pm_bytes(r->source)[r->at] : END;
}

static bool take(reader *r, const char *text)
{
    if (!pm_slice_has_prefix(pm_slice_part(r->source, r->at, r->source.size), pm_slice_of(text)))
        return false;
    r->at += strlen(text);
    return true;
}

static uint32_t take_char(reader *r)
{
    if (peek(r) == END)
        return 0;
    const pm_char c = pm_char_at(r->source.data + r->at);
    r->at += c.size;
    return c.code;
}

/* The text of the construct so far. */
static pm_slice construct(const reader *r)
{
    return pm_slice_part(r->source, r->construct, r->at);
}

static pm_status refuse(const reader *r)
{
    return PM_FAIL(r->error, PM_ERR_UNSUPPORTED, "%s%s in a Split pattern is not supported",
                   r->caseless_depth ? "the case-insensitive " : "", pm_quote(construct(r)).text);
}

static pm_status emit(reader *r, pm_slice text)
{
    return pm_allocated(pm_buffer_put(&r->syntax->skeleton, text), r->error);
}

static pm_status push_range(reader *r, uint32_t first, uint32_t last)
{
    return pm_allocated(PM_PUSH(r->syntax->ranges, (pm_code_range){first, last}), r->error);
}

static bool is_ascii_letter(uint32_t code)
{
    return (code | 32) >= 'a' && (code | 32) <= 'z';
}

static pm_status add_range(reader *r, uint32_t first, uint32_t last)
{
    if (first > last || (r->caseless_depth && last > 0x7F))
        return refuse(r);
    PM_TRY(push_range(r, first, last));
    for (uint32_t code = first; r->caseless_depth && code <= last; code++) {
        if (is_ascii_letter(code))
            PM_TRY(push_range(r, code ^ 32, code ^ 32));
        if ((code | 32) == 's')
            PM_TRY(push_range(r, 0x17F, 0x17F)); /* The long s. */
        if ((code | 32) == 'k')
            PM_TRY(push_range(r, 0x212A, 0x212A)); /* The kelvin sign. */
    }
    return PM_OK;
}

/* Reads "L}" or "Lu}". Returns no categories for any other name. */
static uint32_t take_property(reader *r)
{
    static const char names[] = "CnLuLlLtLmLoMnMcMeNdNlNoPcPdPsPePiPfPoSmScSkSoZsZlZpCcCfCoCc";
    const size_t start = r->at;
    while (peek(r) != END && peek(r) != '}')
        r->at++;
    const pm_slice name = pm_slice_part(r->source, start, r->at);
    if (!take(r, "}") || name.size == 0 || name.size > 2)
        return 0;
    uint32_t categories = 0;
    for (size_t i = 0; i < PM_NUM_CATEGORIES; i++)
        categories |= (uint32_t)(memcmp(names + 2 * i, name.data, name.size) == 0) << i;
    return categories;
}

/* Reads an escape that names a class, if one is next. */
static pm_status take_class_escape(reader *r, uint32_t *categories)
{
    const size_t start = r->at;
    if (take(r, "\\s") || take(r, "\\S"))
        *categories = PM_SPACES;
    else if (take(r, "\\d") || take(r, "\\D"))
        *categories = 1 << PM_ND;
    else if (take(r, "\\p{") || take(r, "\\P{"))
        *categories = take_property(r);
    else
        *categories = 0;
    if (r->at == start)
        return PM_OK;
    if (*categories == 0 || r->caseless_depth)
        return refuse(r);
    if (pm_bytes(r->source)[start + 1] < 'a')
        *categories ^= PM_ANY_CATEGORY;
    return PM_OK;
}

static bool take_hex(reader *r, int fewest, int most, uint32_t *code)
{
    int count = 0;
    for (*code = 0; count < most && pm_hex_digit(peek(r)) >= 0; count++)
        *code = *code * 16 + (uint32_t)pm_hex_digit((int)take_char(r));
    return count >= fewest && *code <= 0x10FFFF;
}

/* Reads one character, as it is or escaped. */
static pm_status take_literal(reader *r, uint32_t *code)
{
    *code = take_char(r);
    if (*code != '\\')
        return PM_OK;
    if (take(r, "x{"))
        return take_hex(r, 1, 6, code) && take(r, "}") ? PM_OK : refuse(r);
    if (take(r, "x"))
        return take_hex(r, 2, 2, code) && *code < 0x80 ? PM_OK : refuse(r);
    if (take(r, "u"))
        return take_hex(r, 4, 4, code) ? PM_OK : refuse(r);

    static const char names[] = "fnrtv", meanings[] = "\f\n\r\t\v";
    *code = take_char(r);
    const char *name = is_ascii_letter(*code) ? strchr(names, (int)*code) : NULL;
    if (name)
        *code = (uint32_t)meanings[name - names];
    else if (*code == 0 || is_ascii_letter(*code) || (*code >= '0' && *code <= '9'))
        return refuse(r);
    return PM_OK;
}

static pm_status read_class_member(reader *r, pm_char_set *set)
{
    r->construct = r->at;
    if (take(r, "[") || take(r, "&&") || take(r, "]"))
        return refuse(r);
    uint32_t categories, first, last;
    PM_TRY(take_class_escape(r, &categories));
    set->categories |= categories;
    if (categories)
        return PM_OK;

    PM_TRY(take_literal(r, &first));
    last = first;
    if (take(r, "-]")) {
        r->at -= strlen("-]"); /* A last hyphen is a member of its own. */
    } else if (take(r, "-")) {
        if (take(r, "[") || take(r, "&&"))
            return refuse(r);
        PM_TRY(take_literal(r, &last));
    }
    return add_range(r, first, last);
}

static pm_status read_class(reader *r, pm_char_set *set)
{
    set->negated = take(r, "^");
    do {
        if (peek(r) == END)
            return PM_FAIL(r->error, PM_ERR_FORMAT, "a Split pattern lacks a closing bracket");
        PM_TRY(read_class_member(r, set));
    } while (!take(r, "]"));
    return PM_OK;
}

/* Whether Oniguruma, ignoring case, would also match these two to one character, such as U+00DF. */
static bool is_ligature(uint32_t first, uint32_t second)
{
    first |= 32, second |= 32;
    return (first == 's' && (second == 's' || second == 't')) ||
           (first == 'f' && (second == 'f' || second == 'i' || second == 'l'));
}

static pm_status read_members(reader *r, pm_char_set *set, bool is_literal)
{
    const uint32_t previous = r->previous;
    r->previous = 0;
    if (is_literal) {
        const uint32_t code = take_char(r);
        return add_range(r, code, code);
    }
    if (take(r, "["))
        return read_class(r, set);
    if (take(r, ".")) {
        set->negated = true;
        return add_range(r, '\n', '\n');
    }
    PM_TRY(take_class_escape(r, &set->categories));
    if (set->categories)
        return PM_OK;
    PM_TRY(take_literal(r, &r->previous));
    if (r->caseless_depth && is_ligature(previous, r->previous)) {
        r->construct--;
        return refuse(r);
    }
    return add_range(r, r->previous, r->previous);
}

static pm_status read_set(reader *r, bool is_literal)
{
    pm_syntax *syntax = r->syntax;
    if (syntax->sets.count == MAX_SETS)
        return PM_FAIL(r->error, PM_ERR_LIMIT,
                       "a Split pattern passes the limit of %d characters and classes", MAX_SETS);
    pm_char_set set = {.first_range = syntax->ranges.count};
    PM_TRY(read_members(r, &set, is_literal));
    set.end_range = syntax->ranges.count;
    return pm_allocated(PM_PUSH(syntax->sets, set) &&
                            pm_buffer_append(&syntax->skeleton, &(char){PM_SET_MARK}, 1),
                        r->error);
}

static pm_status read_group(reader *r)
{
    r->depth++;
    if (take(r, "?=") || take(r, "?!") || take(r, "?<=") || take(r, "?<!") || take(r, "?>"))
        return emit(r, construct(r));
    if (take(r, "?i:")) {
        r->caseless_depth = r->caseless_depth ? r->caseless_depth : r->depth;
    } else if (!take(r, "?:") && take(r, "?")) {
        take_char(r);
        return refuse(r);
    }
    return emit(r, pm_slice_of("(?:"));
}

static bool take_digits(reader *r)
{
    const size_t start = r->at;
    while (peek(r) >= '0' && peek(r) <= '9')
        r->at++;
    return r->at > start;
}

/* Oniguruma reads {1,3}+ and {2}? as a repeat of a repeat, and PCRE2 does not. */
static pm_status read_count(reader *r)
{
    const bool has_least = take_digits(r), is_range = take(r, ",");
    take_digits(r);
    if (!take(r, "}") || !has_least || take(r, "+") || (!is_range && take(r, "?")))
        return refuse(r);
    return emit(r, construct(r));
}

static pm_status read_construct(reader *r)
{
    r->construct = r->at;
    if (take(r, "("))
        return read_group(r);
    if (take(r, ")")) {
        r->caseless_depth = r->depth-- == r->caseless_depth ? 0 : r->caseless_depth;
        return emit(r, construct(r));
    }
    if (take(r, "{"))
        return read_count(r);
    if (take(r, "|") || take(r, "*") || take(r, "+") || take(r, "?")) {
        r->previous = 0;
        return emit(r, construct(r));
    }
    if (take(r, "$"))
        return emit(r, pm_slice_of("(?=\\n|\\z)"));
    return take(r, "^") ? refuse(r) : read_set(r, false);
}

pm_status pm_syntax_parse(pm_syntax *syntax, pm_slice source, bool is_literal, pm_error *error)
{
    if (source.size > MAX_SOURCE_SIZE)
        return PM_FAIL(error, PM_ERR_LIMIT, "a Split pattern passes the limit of %d bytes",
                       MAX_SOURCE_SIZE);
    reader r = {.syntax = syntax, .source = source, .error = error};
    while (peek(&r) != END)
        PM_TRY(is_literal ? read_set(&r, true) : read_construct(&r));
    return PM_OK;
}

void pm_syntax_release(pm_syntax *syntax)
{
    pm_buffer_free(&syntax->skeleton);
    free(syntax->sets.items);
    free(syntax->ranges.items);
}
