#include "text/formats/document.h"

#include "base/digits.h"
#include "base/encoding.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/utf8.h"
#include "text/unicode/properties.h"

enum { MAX_DEPTH = 32 };

pm_status pm_document_locate(const pm_document *document, const pm_value *value, pm_status status,
                             pm_error *error)
{
    if (!error)
        return status;
    size_t line = 1, column = 1;
    for (size_t at = 0; at < value->offset; at++) {
        const uint8_t byte = pm_bytes(document->source)[at];
        line += byte == '\n';
        column = byte == '\n' ? 1 : column + !pm_utf8_is_continuation(byte);
    }
    const pm_error cause = *error;
    return PM_FAIL(error, status, "line %zu, column %zu: %s", line, column, cause.message);
}

/*
 * Nearly all of a tokenizer is plain strings and whole numbers, which are read here, eight bytes at
 * a time. Each step returns where it ended, or NULL once it has set `status`.
 */
typedef struct indexer {
    pm_document *document;
    const char *start, *end;
    pm_status status;
    pm_error *error;
} indexer;

static inline pm_value value_at(const indexer *in, const char *at, pm_value_type type)
{
    const uint32_t offset = (uint32_t)(at - in->start);
    return (pm_value){.type = (uint8_t)type, .offset = offset, .start = offset};
}

static const char *refuse_syntax(indexer *in, const char *at, const char *fault)
{
    const pm_value here = value_at(in, at, PM_VALUE_NULL);
    in->status = at == in->end ? PM_FAIL_AT(in->document, &here, in->error, PM_ERR_FORMAT,
                                            "the JSON is cut short")
                               : PM_FAIL_AT(in->document, &here, in->error, PM_ERR_FORMAT,
                                            "not valid JSON: %s", fault);
    return NULL;
}

static inline const char *push(indexer *in, pm_value value, const char *end)
{
    if (PM_PUSH(in->document->values, value))
        return end;
    in->status = pm_fail_memory(in->error);
    return NULL;
}

static inline bool is_at(const indexer *in, const char *at, char c)
{
    return at < in->end && *at == c;
}

static inline const char *skip_space(const indexer *in, const char *at)
{
    while (at < in->end && pm_is_space(*at)) {
        at++;
        while (in->end - at >= 2 && memcmp(at, "  ", 2) == 0)
            at += 2;
    }
    return at;
}

/* Sets the high bit of the first byte of `word` that is `c`, and perhaps of later bytes. */
static inline uint64_t mark_first(uint64_t word, uint8_t c)
{
    word ^= c * PM_EACH_BYTE;
    return (word - PM_EACH_BYTE) & ~word & 0x80 * PM_EACH_BYTE;
}

/* The size of the string at `at` without its quotes, or -1 if it has an escape or ends the file. */
static inline ptrdiff_t measure_plain_string(const indexer *in, const char *at)
{
    for (const char *next = at + 1; in->end - next >= 8; next += 8) {
        const uint64_t word = pm_load_little_endian(next);
        const uint64_t marks = mark_first(word, '"') | mark_first(word, '\\');
        if (marks) {
            next += __builtin_ctzll(marks) / 8;
            return *next == '"' ? next - at - 1 : -1;
        }
    }
    return -1;
}

/* The size of the number at `at`, or 0 unless it is a few digits and a comma. */
static inline size_t measure_plain_number(const indexer *in, const char *at)
{
    const size_t size = in->end - at > 8 ? pm_digits_count(pm_digits_load(at, in->end)) : 0;
    return size > 0 && *at != '0' && at[size] == ',' ? size : 0;
}

static const char *index_any_scalar(indexer *in, const char *at)
{
    pm_json_cursor cursor = pm_json_start(pm_slice_between(at, in->end));
    const pm_slice text = pm_json_value(&cursor);
    if (!text.data)
        return refuse_syntax(in, cursor.at, cursor.fault);
    pm_value value = value_at(in, at, PM_VALUE_NUMBER);
    value.size = (uint32_t)text.size;
    if (*at == 'n') {
        value.type = PM_VALUE_NULL;
    } else if (*at == 't' || *at == 'f') {
        value.type = PM_VALUE_BOOLEAN;
    } else if (*at == '"') {
        pm_buffer *unescaped = &in->document->unescaped;
        value.type = PM_VALUE_STRING;
        value.has_escapes = true;
        value.start = (uint32_t)unescaped->size;
        const char *fault = pm_json_unquote(text, unescaped);
        if (fault)
            return refuse_syntax(in, at, fault);
        value.size = (uint32_t)unescaped->size - value.start;
    }
    return push(in, value, cursor.at);
}

static inline const char *index_string(indexer *in, const char *at)
{
    const ptrdiff_t size = measure_plain_string(in, at);
    if (size < 0)
        return index_any_scalar(in, at);
    pm_value value = value_at(in, at, PM_VALUE_STRING);
    value.start++;
    value.size = (uint32_t)size;
    return push(in, value, at + size + 2);
}

static const char *index_container(indexer *in, const char *at, int depth);

static inline const char *index_value(indexer *in, const char *at, int depth)
{
    if (is_at(in, at, '"'))
        return index_string(in, at);
    if (is_at(in, at, '[') || is_at(in, at, '{'))
        return index_container(in, at, depth + 1);
    pm_value value = value_at(in, at, PM_VALUE_NUMBER);
    value.size = (uint32_t)measure_plain_number(in, at);
    return value.size > 0 ? push(in, value, at + value.size) : index_any_scalar(in, at);
}

/* Goes on to the key's value. */
static inline const char *index_key(indexer *in, const char *at)
{
    if (!is_at(in, at, '"'))
        return refuse_syntax(in, at, "expected a name in double quotes");
    at = index_string(in, at);
    if (!at)
        return NULL;
    at = skip_space(in, at);
    return is_at(in, at, ':') ? skip_space(in, at + 1) : refuse_syntax(in, at, "expected :");
}

static const char *index_container(indexer *in, const char *at, int depth)
{
    const bool is_object = *at == '{';
    const size_t place = in->document->values.count;
    pm_value container = value_at(in, at, is_object ? PM_VALUE_OBJECT : PM_VALUE_ARRAY);
    if (depth > MAX_DEPTH) {
        in->status = PM_FAIL_AT(in->document, &container, in->error, PM_ERR_LIMIT,
                                "the JSON is nested deeper than the limit of %d levels", MAX_DEPTH);
        return NULL;
    }
    for (at = push(in, container, at + 1); at; container.size++) {
        at = skip_space(in, at);
        if (is_at(in, at, is_object ? '}' : ']')) {
            container.extent = (uint32_t)(in->document->values.count - place);
            in->document->values.items[place] = container;
            return at + 1;
        }
        if (container.size > 0) {
            if (!is_at(in, at, ','))
                return refuse_syntax(in, at, is_object ? "expected , or }" : "expected , or ]");
            at = skip_space(in, at + 1);
        }
        at = is_object ? index_key(in, at) : at;
        at = at ? index_value(in, at, depth) : NULL;
    }
    return NULL;
}

pm_status pm_document_parse(pm_document *document, pm_slice source, pm_error *error)
{
    *document = (pm_document){.source = source};
    const pm_value invalid = {.offset = (uint32_t)pm_utf8_valid_prefix(source)};
    if (invalid.offset < source.size)
        return PM_FAIL_AT(document, &invalid, error, PM_ERR_FORMAT,
                          "not UTF-8 text, so it is no JSON file");
    const size_t likely_count = PM_MIN(source.size / 4 + 1, 1 << 22);
    PM_TRY(pm_allocated(PM_TABLE_RESERVE(document->values, likely_count), error));

    indexer in = {document, source.data, pm_slice_end(source), PM_OK, error};
    pm_take_byte_order_mark(&source); /* Only UTF-8's can be here. */
    const char *end = index_value(&in, skip_space(&in, source.data), 0);
    if (end && skip_space(&in, end) < in.end)
        refuse_syntax(&in, skip_space(&in, end), "expected the end of the file");
    return in.status == PM_OK ? pm_allocated(!document->unescaped.failed, error) : in.status;
}

void pm_document_release(pm_document *document)
{
    pm_buffer_free(&document->unescaped);
    free(document->values.items);
}

static void note_question(const pm_document *document, const pm_value *value)
{
    document->values.items[value - document->values.items].was_asked = true;
}

const pm_value *pm_value_find(const pm_document *document, const pm_value *object, const char *key)
{
    const pm_value *found = NULL;
    note_question(document, object);
    PM_EACH_KEY (name, object) {
        if (pm_slice_is(pm_value_text(document, name), key)) {
            note_question(document, name);
            found = name + 1;
        }
    }
    return found && found->type != PM_VALUE_NULL ? found : NULL;
}

/* The first key in `value` that pm_document_refuse_unknown refuses, or NULL. */
static const pm_value *find_unknown(const pm_value *value)
{
    const pm_value *unknown = NULL;
    if (value->type == PM_VALUE_OBJECT && value->was_asked) {
        PM_EACH_KEY (key, value)
            if (!unknown && key[1].type != PM_VALUE_NULL)
                unknown = key->was_asked ? find_unknown(key + 1) : key;
    } else if (value->type == PM_VALUE_ARRAY && value->size > 0 && value[1].was_asked) {
        PM_EACH_ELEMENT (element, value)
            if (!unknown)
                unknown = find_unknown(element);
    }
    return unknown;
}

pm_status pm_document_refuse_unknown(const pm_document *document, pm_error *error)
{
    const pm_value *key = find_unknown(document->values.items);
    if (!key)
        return PM_OK;
    return PM_FAIL_AT(document, key, error, PM_ERR_UNSUPPORTED,
                      "the member %s is not known, and might change the ids",
                      pm_quote(pm_value_text(document, key)).text);
}
