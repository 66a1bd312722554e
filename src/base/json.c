#include "base/json.h"

#include "base/byte_lanes.h"
#include "base/digits.h"
#include "base/utf8.h"

#include <stdio.h>

enum { MAX_DEPTH = 256, MAX_ESCAPED_KEY = 1024, UNIT_ESCAPE_SIZE = sizeof "\\uXXXX" - 1 };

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

/* Most strings are keys, which end too soon for a call to pay. */
static inline const char *find_quote(const char *at, const char *end)
{
    const size_t left = (size_t)(end - at);
    const uint64_t near =
        left >= sizeof(pm_lanes) ? pm_lane_bits((pm_lanes)(pm_load_lanes(at) == '"')) : 0;
    return near ? at + __builtin_ctzll(near) : memchr(at, '"', left);
}

static inline bool skip_string(pm_json_cursor *cursor)
{
    const char *quote = cursor->at;
    while ((quote = find_quote(quote + 1, cursor->end))) {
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

/* The value of the `\uXXXX` at `at`, or -1. */
static inline int32_t read_code_unit(const char *at, const char *end)
{
    /* One more than each digit's value. */
    // clang-format off
    static const uint8_t digits[256] = {
        ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10,
        ['A'] = 11, 12, 13, 14, 15, 16,
        ['a'] = 11, 12, 13, 14, 15, 16};
    // clang-format on
    if (end - at < UNIT_ESCAPE_SIZE || memcmp(at, "\\u", 2) != 0)
        return -1;
    const uint8_t *c = (const uint8_t *)at + 2;
    const int32_t first = digits[c[0]] - 1, second = digits[c[1]] - 1;
    const int32_t third = digits[c[2]] - 1, fourth = digits[c[3]] - 1;
    if ((first | second | third | fourth) < 0)
        return -1;
    return first << 12 | second << 8 | third << 4 | fourth;
}

/* Reads the `\uXXXX` at `*at`, or a pair of them, and moves past it. Returns a fault, or NULL. */
static inline const char *read_code(const char **at, const char *end, uint32_t *code)
{
    const int32_t unit = read_code_unit(*at, end);
    if (unit < 0)
        return "an escape that JSON does not have";
    *at += UNIT_ESCAPE_SIZE;
    *code = (uint32_t)unit;
    if (unit < 0xD800 || unit > 0xDFFF)
        return NULL;

    const int32_t low = read_code_unit(*at, end);
    if (unit > 0xDBFF || low < 0xDC00 || low > 0xDFFF)
        return "half of a surrogate pair, which is not a character";
    *at += UNIT_ESCAPE_SIZE;
    *code = (uint32_t)(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
    return NULL;
}

static pm_slice inside_quotes(pm_slice string)
{
    return (pm_slice){string.data + 1, string.size - 2};
}

/* Copies what comes before the next backslash, and perhaps more of `text`. Returns its size. */
static inline size_t copy_plain(pm_slice text, char *out)
{
    size_t at = 0;
    for (; at + sizeof(pm_lanes) <= text.size; at += sizeof(pm_lanes)) {
        const pm_lanes bytes = pm_load_lanes(text.data + at);
        memcpy(out + at, &bytes, sizeof bytes);
        const uint64_t escapes = pm_lane_bits((pm_lanes)(bytes == '\\'));
        if (escapes)
            return at + (size_t)__builtin_ctzll(escapes);
    }
    for (; at < text.size && text.data[at] != '\\'; at++)
        out[at] = text.data[at];
    return at;
}

/* `room` must hold text.size bytes: no escape is shorter than what it stands for. */
static const char *unescape(pm_slice text, char *room, size_t *size)
{
    static const char meanings[256] = {['"'] = '"',  ['/'] = '/',  ['\\'] = '\\', ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n', ['r'] = '\r',  ['t'] = '\t'};
    const char *at = text.data, *end = pm_slice_end(text), *fault = NULL;
    char *out = room;
    while (at < end) {
        if (*at != '\\') {
            const size_t plain = copy_plain(pm_slice_between(at, end), out);
            at += plain;
            out += plain;
        } else if (meanings[(uint8_t)at[1]]) {
            *out++ = meanings[(uint8_t)at[1]];
            at += 2;
        } else {
            uint32_t code;
            fault = read_code(&at, end, &code);
            if (fault)
                break;
            out += pm_utf8_write(out, code);
        }
    }
    *size = (size_t)(out - room);
    return fault;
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
    for (pm_slice key = pm_slice_of("\"\""), value; pm_json_member(&cursor, &key, &value);)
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
