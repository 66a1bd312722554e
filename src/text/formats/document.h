/*
 * An index of a JSON document: one flat array of values that remember where they stood. It lets a
 * loader look at sections in any order, and name a line and column in its messages.
 */
#ifndef PM_TEXT_FORMATS_DOCUMENT_H
#define PM_TEXT_FORMATS_DOCUMENT_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

typedef enum pm_value_type {
    PM_VALUE_NULL,
    PM_VALUE_BOOLEAN,
    PM_VALUE_NUMBER,
    PM_VALUE_STRING,
    PM_VALUE_ARRAY,
    PM_VALUE_OBJECT,
} pm_value_type;

/* An array is followed by its elements, and an object by its keys and values in turn. */
typedef struct pm_value {
    uint8_t type;     /* A pm_value_type. */
    bool was_asked;   /* Of an object: for any member. Of a key: for this one. */
    bool has_escapes; /* Of a string, whose text is then in the document's `unescaped`. */
    uint32_t offset;  /* In the source. */
    uint32_t size;    /* Of a scalar's text; the number of elements or keys otherwise. */
    union {
        uint32_t start;  /* Of a scalar's text. */
        uint32_t extent; /* An array or an object, and all the values inside it. */
    };
} pm_value;

typedef struct pm_document {
    pm_slice source;
    pm_buffer unescaped;
    PM_ARRAY(pm_value) values; /* The first is the root. */
} pm_document;

/* `source` is under 4 GiB and outlives the document. Release it even after a failure. */
pm_status pm_document_parse(pm_document *document, pm_slice source, pm_error *error);
void pm_document_release(pm_document *document);

/* Puts the line and column of `value` before the message in `error`, and returns `status`. */
pm_status pm_document_locate(const pm_document *document, const pm_value *value, pm_status status,
                             pm_error *error);

#define PM_FAIL_AT(document, value, error, status, ...)                                            \
    ((void)pm_document_locate(document, value, PM_FAIL(error, status, __VA_ARGS__), error),        \
     (pm_status)(status))

/* A string's contents, or another scalar as it was written. */
static inline pm_slice pm_value_text(const pm_document *document, const pm_value *value)
{
    const char *bytes = value->has_escapes ? document->unescaped.data : document->source.data;
    return (pm_slice){bytes + value->start, value->size};
}

/* The member of an object, or NULL if it is absent or null. The document notes the question. */
const pm_value *pm_value_find(const pm_document *document, const pm_value *object, const char *key);

/*
 * Refuses a member that nobody asked for, in an object that was asked for others: what it means is
 * unknown, so it might change the ids. A member that is null counts as absent.
 */
pm_status pm_document_refuse_unknown(const pm_document *document, pm_error *error);

static inline const pm_value *pm_value_next(const pm_value *value)
{
    return value + (value->type >= PM_VALUE_ARRAY ? value->extent : 1);
}

/* Visits the elements of an array. */
#define PM_EACH_ELEMENT(element, array)                                                            \
    for (const pm_value *(element) = (array) + 1; (element) != pm_value_next(array);               \
         (element) = pm_value_next(element))

/* Visits the keys of an object. The value of `key` is `key + 1`. */
#define PM_EACH_KEY(key, object)                                                                   \
    for (const pm_value *(key) = (object) + 1; (key) != pm_value_next(object);                     \
         (key) = pm_value_next((key) + 1))

#endif
