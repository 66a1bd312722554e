/*
 * Reading JSON without building a tree, which would take many times the memory of a large record
 * and make a scan of ids four times as slow. A value is a slice of the input. The fuzzer holds this
 * reader to json-c.
 *
 * Beyond RFC 8259 it takes NaN and Infinity, as Python writes them, and raw control characters in
 * strings. Escapes are checked only in the strings that are read.
 */
#ifndef PM_BASE_JSON_H
#define PM_BASE_JSON_H

#include "base/bytes.h"

typedef struct pm_json_cursor {
    const char *at;
    const char *end;
    const char *fault; /* What is wrong at `at`, or NULL. A fault at `end` means cut short. */
    char closer;       /* Of the array or object being walked. */
    size_t count;      /* Its members so far. */
} pm_json_cursor;

static inline pm_json_cursor pm_json_start(pm_slice input)
{
    return (pm_json_cursor){.at = input.data, .end = pm_slice_end(input)};
}

/* Whether `value` is present and opens with `opener`: one of { [ " */
static inline bool pm_json_is(pm_slice value, char opener)
{
    return value.size > 0 && value.data[0] == opener;
}

bool pm_json_is_number(pm_slice value);

static inline bool pm_json_may_hold_string(pm_slice value)
{
    return pm_json_is(value, '"') || pm_json_is(value, '{') || pm_json_is(value, '[');
}

/* Whether `value` is absent, null or NaN. */
static inline bool pm_json_is_missing(pm_slice value)
{
    return value.size == 0 || value.data[0] == 'n' || value.data[0] == 'N';
}

/* Checks and passes over the next value. On a fault the slice is absent. */
pm_slice pm_json_value(pm_json_cursor *cursor);

/* Starts a walk over the array or object that `input` begins with. */
pm_json_cursor pm_json_enter(pm_slice input);

/* The next member, or false after the last or on a fault. `key` keeps its quotes. */
bool pm_json_member(pm_json_cursor *cursor, pm_slice *key, pm_slice *value);

/* The same, but it stops before the value, for a caller that walks into that itself. */
bool pm_json_reach(pm_json_cursor *cursor, pm_slice *key);

/* Passes over white space. Returns the next character, or NUL at the end. */
char pm_json_peek(pm_json_cursor *cursor);

/* Sets values[i] if the dotted path paths[i] names the member just read, or something in it. */
void pm_json_match(const pm_json_cursor *cursor, pm_slice key, pm_slice value,
                   const pm_slice *paths, pm_slice *values, size_t count);

/*
 * Walks the array or object that `input` begins with, once, and sets values[i] to what paths[i]
 * names in it, or to absent. Of two equal keys the later counts. Returns the cursor as the walk
 * left it.
 */
pm_json_cursor pm_json_pick(pm_slice input, const pm_slice *paths, pm_slice *values, size_t count);

/* The same for one path, in any value that has been checked. */
pm_slice pm_json_get(pm_slice value, const char *path);

/* The first element of a checked array, or absent. It does not walk the rest. */
pm_slice pm_json_first(pm_slice array);

/* Takes from `json`, which need not be sound, up to the end of its next string that is no key. */
bool pm_json_take_string(pm_slice *json, pm_slice *string);

/* Appends the contents of a string value. Returns what is wrong with its escapes, or NULL. */
const char *pm_json_unquote(pm_slice string, pm_buffer *out);

#endif
