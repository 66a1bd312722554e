#include "base/json.h"

#include "base/digits.h"
#include "base/utf8.h"

#include <stdio.h>

enum { MAX_DEPTH = 256, MAX_ESCAPED_KEY = 1024 };

static bool fail(pm_json_cursor *cursor, const char *fault)
{
    cursor->fault = cursor->at == cursor->end ? "it ends early" : fault;
    return false;
}

/* The next character that is not white space, or NUL at the end. */
static char peek(pm_json_cursor *cursor)
{
    for (; cursor->at < cursor->end; cursor->at++)
        if (!pm_is_space(*cursor->at))
            return *cursor->at;
    return '\0';
}

static bool take(pm_json_cursor *cursor, char c)
{
    const bool found = cursor->at < cursor->end && *cursor->at == c;
    cursor->at += found;
    return found;
}

static bool skip_string(pm_json_cursor *cursor)
{
    const char *quote = cursor->at;
    while ((quote = memchr(quote + 1, '"', (size_t)(cursor->end - quote - 1)))) {
        const char *escapes = quote;
        while (escapes[-1] == '\\')
            escapes--;
        if ((quote - escapes) % 2 == 0) {
            cursor->at = quote + 1;
            return true;
        }
    }
    cursor->at = cursor->end;
    return fail(cursor, NULL);
}

static inline bool skip_digits(pm_json_cursor *cursor)
{
    const char *at = cursor->at;
    for (unsigned count = 8; count == 8; at += count)
        count = pm_digits_count(pm_digits_load(at, cursor->end));
    if (at == cursor->at)
        return fail(cursor, "expected a digit");
    cursor->at = at;
    return true;
}

static bool skip_word(pm_json_cursor *cursor, const char *word)
{
    for (; *word; word++)
        if (!take(cursor, *word))
            return fail(cursor, "expected a value");
    return true;
}

static bool skip_number(pm_json_cursor *cursor)
{
    if (take(cursor, '-') && take(cursor, 'I'))
        return skip_word(cursor, "nfinity");
    if (!take(cursor, '0') && !skip_digits(cursor))
        return false;
    if (take(cursor, '.') && !skip_digits(cursor))
        return false;
    if (!take(cursor, 'e') && !take(cursor, 'E'))
        return true;
    if (!take(cursor, '+'))
        take(cursor, '-');
    return skip_digits(cursor);
}

/* Moves to the value of the next member. False after the last member, or on a fault. */
static inline bool reach_member(pm_json_cursor *cursor, pm_slice *key)
{
    if (peek(cursor) == cursor->closer) {
        cursor->at++;
        return false;
    }
    if (cursor->count++ > 0 && !take(cursor, ','))
        return fail(cursor, cursor->closer == '}' ? "expected , or }" : "expected , or ]");
    if (cursor->closer == ']')
        return true;

    if (peek(cursor) != '"')
        return fail(cursor, "expected a name in double quotes");
    const char *start = cursor->at;
    if (!skip_string(cursor))
        return false;
    *key = pm_slice_between(start, cursor->at);
    peek(cursor);
    return take(cursor, ':') || fail(cursor, "expected :");
}

/* Passes over elements such as `123, `, of which a list of ids is made. */
static void skip_small_integers(pm_json_cursor *array)
{
    const char *at = array->at, *end = array->end;
    for (const char *next = at; end - next > 10; array->count = 1) {
        const unsigned count = pm_digits_count(pm_digits_load(next, end));
        if (count == 0 || next[count] != ',' || (count > 1 && *next == '0'))
            break;
        at = next + count;
        next = at + 1;
        while (next < end && *next == ' ')
            next++;
    }
    array->at = at;
}

static bool skip_container(pm_json_cursor *cursor, int depth);

static inline bool skip_value(pm_json_cursor *cursor, int depth)
{
    const char first = peek(cursor);
    if (pm_is_digit(first) || first == '-')
        return skip_number(cursor);
    switch (first) {
    case '"': return skip_string(cursor);
    case '{':
    case '[': return skip_container(cursor, depth + 1);
    case 't': return skip_word(cursor, "true");
    case 'f': return skip_word(cursor, "false");
    case 'n': return skip_word(cursor, "null");
    case 'N': return skip_word(cursor, "NaN");
    case 'I': return skip_word(cursor, "Infinity");
    default: return fail(cursor, "expected a value");
    }
}

static bool skip_container(pm_json_cursor *cursor, int depth)
{
    if (depth > MAX_DEPTH)
        return fail(cursor, "it is nested past the limit of 256 levels");
    pm_json_cursor inner = pm_json_enter(pm_slice_between(cursor->at, cursor->end));
    if (inner.closer == ']')
        skip_small_integers(&inner);
    pm_slice key;
    while (reach_member(&inner, &key) && skip_value(&inner, depth))
        continue;
    cursor->at = inner.at;
    cursor->fault = inner.fault;
    return !inner.fault;
}

bool pm_json_is_number(pm_slice value)
{
    return value.size > 0 && pm_is_digit(value.data[value.size - 1]);
}

pm_slice pm_json_value(pm_json_cursor *cursor)
{
    peek(cursor);
    const char *start = cursor->at;
    return skip_value(cursor, 0) ? pm_slice_between(start, cursor->at) : (pm_slice){0};
}

pm_json_cursor pm_json_enter(pm_slice input)
{
    pm_json_cursor cursor = pm_json_start(pm_slice_after(input, 1));
    cursor.closer = input.data[0] == '{' ? '}' : ']';
    return cursor;
}

char pm_json_peek(pm_json_cursor *cursor)
{
    return peek(cursor);
}

bool pm_json_reach(pm_json_cursor *cursor, pm_slice *key)
{
    return reach_member(cursor, key);
}

bool pm_json_member(pm_json_cursor *cursor, pm_slice *key, pm_slice *value)
{
    if (!reach_member(cursor, key))
        return false;
    *value = pm_json_value(cursor);
    return !cursor->fault;
}

bool pm_json_take_string(pm_slice *json, pm_slice *string)
{
    pm_json_cursor cursor = pm_json_start(*json);
    do {
        const char *start = memchr(cursor.at, '"', (size_t)(cursor.end - cursor.at));
        cursor.at = start;
        if (!start || !skip_string(&cursor))
            return false;
        *string = pm_slice_between(start, cursor.at);
    } while (peek(&cursor) == ':');
    *json = pm_slice_between(cursor.at, cursor.end);
    return true;
}

/* Reads `\uXXXX` from the start of `text`. */
static bool read_code_unit(pm_slice text, uint32_t *unit)
{
    if (text.size < 6 || !pm_slice_starts(text, "\\u"))
        return false;
    *unit = 0;
    for (size_t i = 2; i < 6; i++) {
        const int digit = pm_hex_digit(text.data[i]);
        if (digit < 0)
            return false;
        *unit = *unit << 4 | (uint32_t)digit;
    }
    return true;
}

/* Reads the escape that `*text` starts with, and moves past it. Returns a fault, or NULL. */
static const char *read_escape(pm_slice *text, uint32_t *code)
{
    const char letter = text->data[1];
    switch (letter) {
    case '"':
    case '/':
    case '\\': *code = (uint32_t)letter; break;
    case 'b': *code = '\b'; break;
    case 'f': *code = '\f'; break;
    case 'n': *code = '\n'; break;
    case 'r': *code = '\r'; break;
    case 't': *code = '\t'; break;
    default:
        if (!read_code_unit(*text, code))
            return "an escape that JSON does not have";
    }
    *text = pm_slice_after(*text, letter == 'u' ? 6 : 2);
    if (*code < 0xD800 || *code > 0xDFFF)
        return NULL;

    uint32_t low;
    if (*code > 0xDBFF || !read_code_unit(*text, &low) || low < 0xDC00 || low > 0xDFFF)
        return "half of a surrogate pair, which is not a character";
    *code = 0x10000 + ((*code - 0xD800) << 10) + (low - 0xDC00);
    *text = pm_slice_after(*text, 6);
    return NULL;
}

static pm_slice inside_quotes(pm_slice string)
{
    return (pm_slice){string.data + 1, string.size - 2};
}

/* `out` needs room for text.size bytes: no escape is shorter than what it stands for. */
static const char *unescape(pm_slice text, char *out, size_t *size)
{
    *size = 0;
    for (;;) {
        const char *escape = memchr(text.data, '\\', text.size);
        const size_t plain = escape ? (size_t)(escape - text.data) : text.size;
        memcpy(out + *size, text.data, plain);
        *size += plain;
        if (!escape)
            return NULL;
        text = pm_slice_after(text, plain);
        uint32_t code;
        const char *fault = read_escape(&text, &code);
        if (fault)
            return fault;
        *size += pm_utf8_write(out + *size, code);
    }
}

const char *pm_json_unquote(pm_slice string, pm_buffer *out)
{
    char *room = pm_buffer_reserve(out, string.size);
    if (!room)
        return NULL;
    size_t size;
    const char *fault = unescape(inside_quotes(string), room, &size);
    out->size += size;
    return fault;
}

/* What a path calls the member just read: its key, or its index. */
static pm_slice member_name(const pm_json_cursor *cursor, pm_slice key, char room[MAX_ESCAPED_KEY])
{
    size_t size;
    if (cursor->closer == ']')
        return (pm_slice){room, (size_t)snprintf(room, MAX_ESCAPED_KEY, "%zu", cursor->count - 1)};
    key = inside_quotes(key);
    if (!memchr(key.data, '\\', key.size) || key.size > MAX_ESCAPED_KEY ||
        unescape(key, room, &size))
        return key;
    return (pm_slice){room, size};
}

static pm_slice follow(pm_slice value, pm_slice path)
{
    pm_slice found = {0};
    if (pm_json_is(value, '{') || pm_json_is(value, '['))
        pm_json_pick(value, &path, &found, 1);
    return found;
}

void pm_json_match(const pm_json_cursor *cursor, pm_slice key, pm_slice value,
                   const pm_slice *paths, pm_slice *values, size_t count)
{
    char room[MAX_ESCAPED_KEY];
    const pm_slice name = member_name(cursor, key, room);
    for (size_t i = 0; i < count && name.size > 0; i++) {
        /* A key may hold dots itself, as those of flattened exports do. */
        if (paths[i].size < name.size || paths[i].data[0] != name.data[0] ||
            memcmp(paths[i].data, name.data, name.size) != 0)
            continue;
        if (paths[i].size == name.size) {
            values[i] = value;
        } else if (paths[i].data[name.size] == '.') {
            const pm_slice inner = follow(value, pm_slice_after(paths[i], name.size + 1));
            values[i] = inner.data ? inner : values[i];
        }
    }
}

pm_json_cursor pm_json_pick(pm_slice input, const pm_slice *paths, pm_slice *values, size_t count)
{
    memset(values, 0, count * sizeof *values);
    pm_json_cursor cursor = pm_json_enter(input);
    for (pm_slice key = {0}, value; pm_json_member(&cursor, &key, &value);)
        pm_json_match(&cursor, key, value, paths, values, count);
    return cursor;
}

pm_slice pm_json_get(pm_slice value, const char *path)
{
    return follow(value, pm_slice_of(path));
}

pm_slice pm_json_first(pm_slice array)
{
    pm_json_cursor cursor = pm_json_enter(array);
    pm_slice key, first;
    return pm_json_member(&cursor, &key, &first) ? first : (pm_slice){0};
}
