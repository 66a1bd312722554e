/* Server-sent events, as a client or a proxy saved them. Lines of JSON may stand among them. */
#include "input/formats/json_shape.h"
#include "input/logs/events.h"

/* So many show a stream even among other lines, each of which then gets an error. */
enum { MANY_EVENTS = 8 };

static bool is_json_event(pm_slice line)
{
    return pm_is_event_data(line) && pm_json_is(pm_event_line_data(line), '{');
}

/* A logger may put a time or a level before each line. Returns how long that is, or 0. */
static size_t prefix_size(pm_slice line)
{
    static const char *const fields[] = {"data: {\"", "data:{\"", "data: " PM_EVENT_DONE,
                                         "event: "};
    const bool is_json =
        pm_json_is(line, '{') || pm_json_is(line, '"') || pm_json_opens_objects(line);
    if (is_json || pm_is_event_data(line) || pm_is_event_filler(line))
        return 0;
    const char *first = pm_slice_end(line);
    for (size_t i = 0; i < PM_COUNT(fields); i++) {
        const char *found = pm_slice_find(line, fields[i]);
        first = found && found < first ? found : first;
    }
    return first < pm_slice_end(line) ? (size_t)(first - line.data) : 0;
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

static pm_likeness recognize(const pm_file_start *start)
{
    size_t n_lines = 0, n_alike = 0, n_events = 0;
    for (pm_slice text = body_of(start); text.size > 0; n_lines++) {
        pm_slice line = pm_json_take_line(&text);
        line = pm_slice_after(line, prefix_size(line));
        n_events += is_json_event(line) && pm_json_is_one_value(pm_event_line_data(line), true);
        const bool is_cut = text.size == 0 && !start->is_all;
        n_alike += pm_is_event_data(line) || pm_is_event_filler(line) || is_cut ||
                   pm_json_opens_objects(line);
    }
    if (n_events == 0 || (2 * n_alike < n_lines && n_events < MANY_EVENTS))
        return PM_UNLIKE;
    return n_alike == n_lines ? PM_ALL_RECORDS : PM_OPENS_ALIKE;
}

/* Whether JSON that has reached the end of `line` goes on with `next`, which may be a chunk itself.
 */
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

static pm_extent split(pm_file_state *file, pm_slice input)
{
    const pm_extent line = pm_jsonl_split(file, input);
    if (line.kind != PM_EXTENT_RECORD || pm_is_event_data(input))
        return line;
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
