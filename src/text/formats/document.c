#include "text/formats/document.h"

#include "text/unicode/properties.h"

#include <utf8proc.h>

enum { MAX_DEPTH = 32, END = -1 };

typedef struct parser {
    pm_document *document;
    pm_slice source;
    size_t at;
    pm_error *error;
} parser;

pm_status pm_document_locate(const pm_document *document, const pm_value *value, pm_status status,
                             pm_error *error)
{
    if (!error)
        return status;
    size_t line = 1, column = 1;
    for (size_t at = 0; at < value->offset; at++) {
        const uint8_t byte = document->source.data[at];
        line += byte == '\n';
        column = byte == '\n' ? 1 : column + !pm_utf8_is_continuation(byte);
    }
    const pm_error cause = *error;
    return PM_FAIL(error, status, "line %zu, column %zu: %s", line, column, cause.message);
}

static pm_status expected(const parser *p, const char *what)
{
    const pm_value here = {.offset = (uint32_t)p->at};
    return PM_FAIL_AT(p->document, &here, p->error, PM_ERR_FORMAT, "%s: expected %s",
                      p->at < p->source.size ? "not valid JSON" : "the JSON is cut short", what);
}

static int peek(const parser *p)
{
    return p->at < p->source.size ? p->source.data[p->at] : END;
}

static bool take(parser *p, const char *text)
{
    const pm_slice wanted = pm_slice_of(text);
    if (!pm_slice_starts_with(pm_slice_part(p->source, p->at, p->source.size), wanted))
        return false;
    p->at += wanted.size;
    return true;
}

static void skip_space(parser *p)
{
    for (int c = peek(p); c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = peek(p))
        p->at++;
}

static bool take_punctuation(parser *p, char mark)
{
    skip_space(p);
    const bool found = peek(p) == mark;
    p->at += found;
    return found;
}

static bool take_digits(parser *p)
{
    const size_t start = p->at;
    while (peek(p) >= '0' && peek(p) <= '9')
        p->at++;
    return p->at > start;
}

static bool take_number(parser *p)
{
    take(p, "-");
    if (!take_digits(p) || (take(p, ".") && !take_digits(p)))
        return false;
    if (!take(p, "e") && !take(p, "E"))
        return true;
    p->at += peek(p) == '+' || peek(p) == '-';
    return take_digits(p);
}

/* Reads the four digits of a \u escape, or returns -1. */
static int32_t take_code_unit(parser *p)
{
    int32_t unit = 0;
    for (int i = 0; i < 4; i++, p->at++) {
        const int digit = pm_hex_digit(peek(p));
        if (digit < 0)
            return -1;
        unit = unit * 16 + digit;
    }
    return unit;
}

/* Reads what follows a backslash. Returns the character, or -1. */
static int32_t take_escape(parser *p)
{
    if (!take(p, "u")) {
        static const char names[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
        const char *name = peek(p) > 0 ? strchr(names, peek(p)) : NULL;
        p->at += name != NULL;
        return name ? meanings[name - names] : -1;
    }
    const int32_t high = take_code_unit(p);
    if (high < 0xD800 || high > 0xDFFF)
        return high;
    const int32_t low = high < 0xDC00 && take(p, "\\u") ? take_code_unit(p) : -1;
    return low >= 0xDC00 && low <= 0xDFFF ? 0x10000 + ((high - 0xD800) << 10) + low - 0xDC00 : -1;
}

static pm_status parse_string(parser *p, pm_value *value)
{
    uint8_t *const start = p->document->unescaped + value->offset, *out = start;
    for (int c = peek(p); c != '"'; c = peek(p)) {
        if (c < ' ')
            return expected(p, "a closing quote");
        p->at++;
        if (c != '\\') {
            *out++ = (uint8_t)c;
            continue;
        }
        const int32_t code = take_escape(p);
        if (code < 0)
            return expected(p, "a valid escape");
        out += utf8proc_encode_char(code, out);
    }
    p->at++;
    value->type = PM_VALUE_STRING;
    value->size = (uint32_t)(out - start);
    return PM_OK;
}

static pm_status parse_literal(parser *p, pm_value *value)
{
    if (take_number(p))
        value->type = PM_VALUE_NUMBER;
    else if (p->at == value->offset && (take(p, "true") || take(p, "false")))
        value->type = PM_VALUE_BOOLEAN;
    else if (p->at != value->offset || !take(p, "null"))
        return expected(p, "a value");
    value->size = (uint32_t)p->at - value->offset;
    return PM_OK;
}

static pm_status parse_value(parser *p, int depth);

static pm_status parse_members(parser *p, pm_value *value, pm_value_type type, int depth)
{
    if (depth == MAX_DEPTH)
        return PM_FAIL_AT(p->document, value, p->error, PM_ERR_LIMIT,
                          "the JSON is nested deeper than the limit of %d levels", MAX_DEPTH);
    value->type = type;
    const char closer = type == PM_VALUE_OBJECT ? '}' : ']';
    if (take_punctuation(p, closer))
        return PM_OK;
    do {
        if (type == PM_VALUE_OBJECT) {
            skip_space(p);
            PM_TRY(peek(p) == '"' ? parse_value(p, depth + 1) : expected(p, "a quoted name"));
            PM_TRY(take_punctuation(p, ':') ? PM_OK : expected(p, "a colon"));
        }
        PM_TRY(parse_value(p, depth + 1));
        value->size++;
    } while (take_punctuation(p, ','));
    return take_punctuation(p, closer) ? PM_OK : expected(p, "a comma or a closing bracket");
}

static pm_status parse_value(parser *p, int depth)
{
    skip_space(p);
    pm_value value = {.offset = (uint32_t)p->at};
    const size_t index = p->document->values.count;
    PM_TRY(pm_allocated(PM_PUSH(p->document->values, value), p->error));
    if (take_punctuation(p, '"'))
        PM_TRY(parse_string(p, &value));
    else if (take_punctuation(p, '['))
        PM_TRY(parse_members(p, &value, PM_VALUE_ARRAY, depth));
    else if (take_punctuation(p, '{'))
        PM_TRY(parse_members(p, &value, PM_VALUE_OBJECT, depth));
    else
        PM_TRY(parse_literal(p, &value));
    value.extent = (uint32_t)(p->document->values.count - index);
    p->document->values.items[index] = value;
    return PM_OK;
}

pm_status pm_document_parse(pm_document *document, pm_slice source, pm_error *error)
{
    *document = (pm_document){.source = source};
    const pm_value invalid = {.offset = (uint32_t)pm_utf8_valid_size(source)};
    if (invalid.offset < source.size)
        return PM_FAIL_AT(document, &invalid, error, PM_ERR_FORMAT,
                          "not UTF-8 text; a tokenizer.json is needed");
    document->unescaped = malloc(source.size + 1);
    PM_TRY(pm_allocated(document->unescaped != NULL, error));

    parser p = {.document = document, .source = source, .error = error};
    take(&p, "\xEF\xBB\xBF");
    PM_TRY(parse_value(&p, 0));
    skip_space(&p);
    return peek(&p) == END ? PM_OK : expected(&p, "the end of the file");
}

void pm_document_release(pm_document *document)
{
    free(document->unescaped);
    free(document->values.items);
}

pm_slice pm_value_text(const pm_document *document, const pm_value *value)
{
    const uint8_t *bytes =
        value->type == PM_VALUE_STRING ? document->unescaped : document->source.data;
    return (pm_slice){bytes + value->offset, value->size};
}

const pm_value *pm_value_find(const pm_document *document, const pm_value *object, const char *key)
{
    const pm_value *found = NULL;
    PM_EACH_KEY (name, object)
        if (pm_slice_is(pm_value_text(document, name), key))
            found = name + 1;
    return found && found->type != PM_VALUE_NULL ? found : NULL;
}
