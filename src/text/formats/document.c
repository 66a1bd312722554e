#include "text/formats/document.h"

#include "base/encoding.h"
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

static pm_value value_at(const pm_document *document, const char *at)
{
    return (pm_value){.offset = (uint32_t)(at - document->source.data), .extent = 1};
}

static pm_status refuse_syntax(const pm_document *document, const char *at, const char *fault,
                               pm_error *error)
{
    const pm_value here = value_at(document, at);
    if (at == pm_slice_end(document->source))
        return PM_FAIL_AT(document, &here, error, PM_ERR_FORMAT, "the JSON is cut short");
    return PM_FAIL_AT(document, &here, error, PM_ERR_FORMAT, "not valid JSON: %s", fault);
}

static pm_status index_scalar(pm_document *document, pm_slice text, pm_error *error)
{
    pm_value value = value_at(document, text.data);
    value.size = (uint32_t)text.size;
    switch (text.data[0]) {
    case '"': value.type = PM_VALUE_STRING; break;
    case 'n': value.type = PM_VALUE_NULL; break;
    case 't':
    case 'f': value.type = PM_VALUE_BOOLEAN; break;
    default: value.type = PM_VALUE_NUMBER;
    }
    if (value.type == PM_VALUE_STRING) {
        document->unescaped.size = value.offset;
        const char *fault = pm_json_unquote(text, &document->unescaped);
        if (fault)
            return refuse_syntax(document, text.data, fault, error);
        value.size = (uint32_t)document->unescaped.size - value.offset;
    }
    return pm_allocated(PM_PUSH(document->values, value), error);
}

/* Indexes the value that comes next, with all that it holds, and passes over it. */
static pm_status index_value(pm_document *document, pm_json_cursor *cursor, int depth,
                             pm_error *error)
{
    const char opener = pm_json_peek(cursor);
    if (opener != '{' && opener != '[') {
        const pm_slice text = pm_json_value(cursor);
        return text.data ? index_scalar(document, text, error)
                         : refuse_syntax(document, cursor->at, cursor->fault, error);
    }
    pm_value container = value_at(document, cursor->at);
    container.type = opener == '{' ? PM_VALUE_OBJECT : PM_VALUE_ARRAY;
    if (depth == MAX_DEPTH)
        return PM_FAIL_AT(document, &container, error, PM_ERR_LIMIT,
                          "the JSON is nested deeper than the limit of %d levels", MAX_DEPTH);
    const size_t place = document->values.count;
    PM_TRY(pm_allocated(PM_PUSH(document->values, container), error));

    pm_json_cursor members = pm_json_enter(pm_slice_between(cursor->at, cursor->end));
    for (pm_slice key = {0}; pm_json_reach(&members, &key); container.size++) {
        if (key.data)
            PM_TRY(index_scalar(document, key, error));
        PM_TRY(index_value(document, &members, depth + 1, error));
    }
    if (members.fault)
        return refuse_syntax(document, members.at, members.fault, error);
    cursor->at = members.at;
    container.extent = (uint32_t)(document->values.count - place);
    document->values.items[place] = container;
    return PM_OK;
}

pm_status pm_document_parse(pm_document *document, pm_slice source, pm_error *error)
{
    *document = (pm_document){.source = source};
    const pm_value invalid = {.offset = (uint32_t)pm_utf8_valid_prefix(source)};
    if (invalid.offset < source.size)
        return PM_FAIL_AT(document, &invalid, error, PM_ERR_FORMAT,
                          "not UTF-8 text; a tokenizer.json or a GGUF file is needed");
    PM_TRY(pm_allocated(pm_buffer_reserve(&document->unescaped, source.size), error));

    pm_take_byte_order_mark(&source); /* Only UTF-8's can be here. */
    pm_json_cursor cursor = pm_json_start(source);
    PM_TRY(index_value(document, &cursor, 0, error));
    pm_json_peek(&cursor);
    if (cursor.at < cursor.end)
        return refuse_syntax(document, cursor.at, "expected the end of the file", error);
    return PM_OK;
}

void pm_document_release(pm_document *document)
{
    pm_buffer_free(&document->unescaped);
    free(document->values.items);
}

pm_slice pm_value_text(const pm_document *document, const pm_value *value)
{
    const char *bytes =
        value->type == PM_VALUE_STRING ? document->unescaped.data : document->source.data;
    return (pm_slice){bytes + value->offset, value->size};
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
