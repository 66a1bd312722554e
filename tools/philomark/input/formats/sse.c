/* Server-sent events, as a client or a proxy saved them. Lines of JSON may stand among them. */
#include "input/formats/json_shape.h"
#include "input/logs/events.h"
#include "input/logs/unread.h"

/* So many show a stream even among other lines, each of which then gets an error. */
enum { MANY_EVENTS = 8 };

static bool is_json_event(pm_slice line)
{
    return pm_is_event_data(line) && pm_json_is(pm_event_line_data(line), '{');
}

static bool opens_json(pm_slice line)
{
    return pm_json_is(line, '{') || pm_json_is(line, '"') || pm_json_opens_objects(line);
}

/* Whether this is a whole object, or the first line of one that is laid out over several. */
static bool is_logged_object(pm_slice text)
{
    text = pm_slice_trim(text);
    return pm_slice_is(text, "{") ||
           (pm_json_opens_objects(text) && pm_json_is_one_value(text, false));
}

/* A logger may put a time or a level before an event or an object. Returns its size, or 0. */
static size_t prefix_size(pm_slice line)
{
    static const char *const fields[] = {"data: {", "data:{", ("data: " PM_EVENT_DONE), "event: "};
    if (opens_json(line) || pm_is_event_data(line) || pm_is_event_filler(line))
        return 0;
    const char *end = pm_slice_end(line), *first = memchr(line.data, '{', line.size);
    if (!first || !is_logged_object(pm_slice_between(first, end)))
        first = end;
    for (size_t i = 0; i < PM_COUNT(fields); i++) {
        const char *found = pm_slice_find(line, fields[i]);
        first = found && found < first ? found : first;
    }
    return first < end ? (size_t)(first - line.data) : 0;
}

/* The size of the HTTP header that `text` opens with, as `curl -i` saves it; or 0. */
static size_t header_size(pm_slice text)
{
    if (!pm_slice_starts(text, "HTTP/"))
        return 0;
    for (const char *at = text.data, *end;
         (end = memchr(at, '\n', (size_t)(pm_slice_end(text) - at))); at = end + 1)
        if (pm_slice_trim_start(pm_slice_between(at, end)).size == 0)
            return (size_t)(end - text.data);
    return 0;
}

static pm_slice body_of(const pm_file_start *start)
{
    const pm_slice text = pm_slice_trim_start(start->bytes);
    return pm_slice_trim_start(pm_slice_after(text, header_size(text)));
}

bool pm_sse_opens(const pm_file_start *start)
{
    for (pm_slice text = body_of(start); text.size > 0;) {
        const pm_slice line = pm_json_take_line(&text);
        if (!pm_is_event_filler(line))
            return is_json_event(line) && pm_slice_end(line) < pm_slice_end(start->bytes);
    }
    return false;
}

static bool is_reply_or_chunk(pm_slice json)
{
    return pm_json_is(json, '{') &&
           (pm_may_be_chunk(json, &(pm_chunk_query){.awaits_last = true}) || pm_holds_reply(json));
}

/* Its last column may hold replies. */
static bool is_table(const pm_file_start *start)
{
    return pm_csv_format.recognize(start) != PM_UNLIKE ||
           pm_tsv_format.recognize(start) != PM_UNLIKE;
}

static pm_likeness recognize(const pm_file_start *start)
{
    const pm_slice body = body_of(start);
    if (!memchr(body.data, '{', body.size) && !pm_slice_find(body, "delta"))
        return PM_UNLIKE;
    size_t n_lines = 0, n_alike = 0, n_events = 0, n_logged = 0;
    for (pm_slice text = body; text.size > 0; n_lines++) {
        pm_slice line = pm_json_take_line(&text);
        const size_t prefix = prefix_size(line);
        line = pm_slice_after(line, prefix);
        n_events += is_json_event(line) && pm_json_is_one_value(pm_event_line_data(line), true);
        n_logged += prefix > 0 && is_reply_or_chunk(line);
        const bool is_cut = text.size == 0 && !start->is_all;
        n_alike += pm_is_event_data(line) || pm_is_event_filler(line) || is_cut ||
                   pm_json_opens_objects(line);
    }
    if (n_events == 0 && n_logged > 0 && is_table(start))
        return PM_UNLIKE;
    n_events += n_logged > 1 ? n_logged : 0;
    if (n_events > 0 && n_alike == n_lines)
        return PM_ALL_RECORDS;
    if (n_events >= MANY_EVENTS || (n_events > 0 && 2 * n_alike >= n_lines))
        return PM_OPENS_ALIKE;
    /* Chunks in a form that we cannot read get errors, and must not pass for prose. */
    const bool is_json = opens_json(body) || pm_json_most_lines_open_objects(body);
    return !is_json && pm_count_chunks(body) >= MANY_EVENTS ? PM_OPENS_ALIKE : PM_UNLIKE;
}

/* Whether JSON that has reached the end of `line` goes on with `next`, which may be a chunk. */
static bool goes_on(pm_slice line, pm_slice next)
{
    const char last = pm_slice_end(pm_slice_trim(line))[-1];
    const pm_slice data = pm_event_line_data(next);
    return !pm_slice_is(data, PM_EVENT_DONE) &&
           (last == '[' || last == ',' || last == ':' || !pm_json_is(data, '{'));
}

pm_extent pm_sse_measure(const pm_file_state *file, pm_slice input, pm_extent first)
{
    pm_slice line = {input.data, first.size};
    if (pm_is_event_filler(line))
        return (pm_extent){PM_EXTENT_FILLER, line.size};
    if (!is_json_event(line))
        return first;
    /* A whole chunk need not wait for the next line, which on a pipe may be long in coming. */
    const pm_slice below = pm_slice_after(input, PM_MIN(line.size + 1, input.size));
    if ((below.size > 0 && below.data[0] != 'd') ||
        pm_json_is_one_value(pm_event_line_data(line), false))
        return first;
    for (;;) {
        const size_t size = (size_t)(pm_slice_end(line) - input.data);
        const pm_slice rest = pm_slice_after(input, PM_MIN(size + 1, input.size));
        const char *end = memchr(rest.data, file->line_end, rest.size);
        if (!end && !file->ended)
            return (pm_extent){PM_EXTENT_UNKNOWN, 0};
        const pm_slice next = end ? pm_slice_between(rest.data, end) : rest;
        if (!pm_is_event_data(next) || !goes_on(line, next))
            return (pm_extent){PM_EXTENT_RECORD, size};
        line = next;
    }
}

/* An object whose first line is its brace runs to its end. If it is broken, that line is all. */
static pm_extent measure_object(const pm_file_state *file, pm_slice input, pm_extent line)
{
    pm_json_cursor cursor = pm_json_start(input);
    const pm_slice object = pm_json_value(&cursor);
    if (object.data)
        return (pm_extent){PM_EXTENT_RECORD, object.size};
    return cursor.at == cursor.end && !file->ended ? (pm_extent){PM_EXTENT_UNKNOWN, 0} : line;
}

static pm_extent split(pm_file_state *file, pm_slice input)
{
    const pm_extent line = pm_jsonl_split(file, input);
    if (line.kind != PM_EXTENT_RECORD || pm_is_event_data(input))
        return line;
    if (pm_slice_is(pm_slice_trim((pm_slice){input.data, line.size}), "{"))
        return measure_object(file, input, line);
    const size_t header = header_size(input);
    if (header == 0 && pm_slice_starts(input, "HTTP/") && !file->ended)
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    const size_t filler = header ? header : prefix_size((pm_slice){input.data, line.size});
    return filler ? (pm_extent){PM_EXTENT_FILLER, filler} : line;
}

const pm_format pm_sse_format = {.name = "sse",
                                 .suffixes = {".sse"},
                                 .may_hold_chunks = true,
                                 .recognize = recognize,
                                 .split = split,
                                 .ends_record = pm_ends_line,
                                 .parse = pm_json_parse_record};
