/*
 * Each format has a function that measures the next record in the window, or asks for more bytes
 * and is then called afresh. The window grows by a share of its size, so a long record costs linear
 * time. A record that is broken, or too long to hold, is passed over by a small state machine.
 */
#include "input/cutter.h"

#include "base/json.h"
#include "base/utf8.h"
#include "input/format.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum { PIPE_BYTES = 4 << 10, READ_BYTES = 128 << 10, HUGE_BYTES = 4 << 20 };

typedef struct extent {
    enum { NEED_MORE, RECORD, FILLER, BROKEN } kind;
    size_t size;       /* If BROKEN, how far in the fault lies. */
    const char *fault; /* If BROKEN. */
} extent;

static pm_slice pending(const pm_cutter *cutter)
{
    return pm_slice_after(pm_buffer_slice(&cutter->window), cutter->start);
}

static bool is_table(const pm_cutter *cutter)
{
    return cutter->format == PM_FORMAT_CSV || cutter->format == PM_FORMAT_TSV;
}

/* Whether the window reaches the true end of the file, and not merely a cut in it. */
static bool sees_all(const pm_cutter *cutter)
{
    return cutter->ended && !pm_stream_fault(cutter->stream);
}

static void consume(pm_cutter *cutter, size_t size)
{
    cutter->line += pm_slice_count((pm_slice){pending(cutter).data, size}, cutter->line_end);
    cutter->start += size;
}

/* Reads more of the file. False if memory ran out. */
static bool fill(pm_cutter *cutter)
{
    pm_buffer *window = &cutter->window;
    const pm_slice kept = pending(cutter);
    if (cutter->start > 0)
        memmove(window->data, kept.data, kept.size);
    window->size = kept.size;
    cutter->start = 0;

    const bool is_long = kept.size > READ_BYTES;
    const size_t limit = window->size + (is_long ? kept.size / 4 : 0) + READ_BYTES;
    if (!pm_buffer_reserve(window, limit - window->size))
        return false;
    do {
        const size_t size =
            pm_stream_read(cutter->stream, window->data + window->size, limit - window->size);
        window->size += size;
        cutter->ended = size == 0;
    } while (is_long && !cutter->ended && limit - window->size >= PM_STREAM_MIN_READ);
    return true;
}

static extent measure_line(const pm_cutter *cutter, pm_slice input)
{
    if (input.data[0] == cutter->line_end)
        return (extent){FILLER, 1, NULL};
    const char *end = memchr(input.data, cutter->line_end, input.size);
    const pm_slice line = end ? pm_slice_between(input.data, end) : input;
    if (!end && !sees_all(cutter)) {
        pm_json_cursor cursor = pm_json_start(line);
        if (!cutter->ended || !pm_json_is(pm_json_value(&cursor), '{'))
            return (extent){NEED_MORE, 0, NULL};
    }
    const pm_slice content = pm_slice_trim_start(line);
    const bool is_dos_end = content.size == 1 && content.data[0] == '\x1A';
    return (extent){content.size == 0 || is_dos_end ? FILLER : RECORD, line.size, NULL};
}

static extent measure_row(pm_cutter *cutter, pm_slice input)
{
    if (input.data[0] == '\n' || input.data[0] == '\r')
        return (extent){FILLER, 1, NULL};
    const pm_row row = pm_csv_row(&cutter->table, input, sees_all(cutter));
    if (!row.ended && !sees_all(cutter))
        return (extent){NEED_MORE, 0, NULL};
    const pm_slice content = pm_slice_trim((pm_slice){input.data, row.size});
    const bool is_filler =
        row.n_filled == 0 || pm_slice_equal(content, pm_slice_of("\x1A")) ||
        pm_csv_take_new_header(&cutter->table, &row, (pm_slice){input.data, row.size},
                               cutter->options) ||
        (row.n_cells > 1 && pm_slice_equal(content, pm_buffer_slice(&cutter->header)));
    return (extent){is_filler ? FILLER : RECORD, row.size, NULL};
}

/* An array at the top holds records, unless it is one record: of ids, or of messages. */
static extent measure_value(pm_cutter *cutter, pm_slice input)
{
    const size_t padding = input.size - pm_slice_trim_start(input).size;
    const char first = input.data[0];
    if (padding > 0 || first == ',' || first == '\x1A')
        return (extent){FILLER, padding > 0 ? padding : 1, NULL};
    if (first == (cutter->in_array ? ']' : '[') && !cutter->arrays_are_chats) {
        const pm_slice inside = pm_slice_trim_start(pm_slice_after(input, 1));
        if (first == '[' && inside.size == 0 && !cutter->ended)
            return (extent){NEED_MORE, 0, NULL};
        if (first == ']' || inside.size == 0 || !pm_is_digit(inside.data[0])) {
            cutter->in_array = first == '[';
            return (extent){FILLER, 1, NULL};
        }
    }

    pm_json_cursor cursor = pm_json_start(input);
    const pm_slice value = pm_json_value(&cursor);
    const bool may_go_on = cursor.at == cursor.end && (cursor.fault || pm_json_is_number(value));
    const bool may_be_mark = input.size < 3 && (unsigned char)first >= 0x80;
    if ((may_go_on || may_be_mark) && !sees_all(cutter))
        return (extent){NEED_MORE, 0, NULL};
    return (extent){cursor.fault ? BROKEN : RECORD, (size_t)(cursor.at - input.data), cursor.fault};
}

/* Of a text that was cut short, the whole characters still count. */
static extent measure_text(const pm_cutter *cutter, pm_slice input)
{
    if (!cutter->ended || cutter->number > 0)
        return (extent){NEED_MORE, 0, NULL};
    const size_t valid = sees_all(cutter) ? input.size : pm_utf8_valid_prefix(input);
    return (extent){RECORD, input.size - valid < 4 ? valid : input.size, NULL};
}

static extent measure(pm_cutter *cutter)
{
    const pm_slice input = pending(cutter);
    if (cutter->format == PM_FORMAT_TEXT && (input.size > 0 || sees_all(cutter)))
        return measure_text(cutter, input);
    if (input.size == 0)
        return (extent){NEED_MORE, 0, NULL};
    if (cutter->format == PM_FORMAT_JSON)
        return measure_value(cutter, input);
    return is_table(cutter) ? measure_row(cutter, input) : measure_line(cutter, input);
}

/* Where we are in a record that is being passed over. */
typedef struct skipper {
    bool is_broken;
    bool in_array;
    char opener;      /* The record's first byte. */
    char last;        /* The latest byte that was not white space, */
    char second_last; /* and the one before. */
    bool in_string;
    bool escaped;
    uint64_t depth;
} skipper;

/* Whether `c` lies past the end of a JSON value, which may lack a quote or a bracket. */
static bool ends_value(skipper *state, char c)
{
    const char last = state->last;
    const bool parts_objects = state->second_last == '}' && last == ',' && c == '{';
    if (!pm_is_space(c)) {
        state->second_last = last;
        state->last = c;
    }
    if (state->in_string) {
        state->in_string = c != '\n' && (state->escaped || c != '"');
        state->escaped = !state->escaped && c == '\\';
        return state->is_broken && parts_objects;
    }
    const bool parts_values = state->in_array && (c == ',' || c == ']');
    if (last && state->depth == 0 && (parts_values || c == '{' || c == '\n'))
        return true;
    if (c == '{' && state->depth == 1 && state->opener == '{' && last != ':')
        return true;
    state->in_string = c == '"';
    state->escaped = false;
    state->depth += c == '{' || c == '[';
    state->depth -= (c == '}' || c == ']') && state->depth > 0;
    return false;
}

static bool ends_row(skipper *state, char c, char delimiter)
{
    const bool may_open = !state->last || state->last == delimiter || state->escaped;
    state->escaped = state->in_string && c == '"';
    if (c == '"')
        state->in_string = !state->in_string && may_open;
    if (c != ' ')
        state->last = c;
    return !state->in_string && (c == '\n' || c == '\r');
}

static bool ends_record(const pm_cutter *cutter, skipper *state, char c)
{
    if (cutter->format == PM_FORMAT_JSON)
        return ends_value(state, c);
    return is_table(cutter) ? ends_row(state, c, cutter->table.delimiter) : c == cutter->line_end;
}

/* Passes over the pending record without holding it, and names its last line if it had several. */
static void skip_record(pm_cutter *cutter, bool is_broken, pm_buffer *problem)
{
    if (cutter->format == PM_FORMAT_TEXT || pending(cutter).size == 0) {
        cutter->finished = true;
        return;
    }
    const uint64_t first_line = cutter->line;
    skipper state = {
        .is_broken = is_broken, .in_array = cutter->in_array, .opener = pending(cutter).data[0]};
    for (bool is_first = true;; is_first = false) {
        const pm_slice input = pending(cutter);
        size_t size = 0;
        while (size < input.size &&
               (!ends_record(cutter, &state, input.data[size]) || (is_first && size == 0)))
            size++;
        consume(cutter, size);
        if (size < input.size)
            break;
        if (cutter->ended || !fill(cutter)) {
            pm_buffer_puts(problem, "; the record runs to the end of the file");
            cutter->in_array = false;
            return;
        }
    }
    if (cutter->line > first_line + 1)
        pm_buffer_printf(problem, "; the scan goes on at line %" PRIu64, cutter->line);
}

static void report_broken(pm_cutter *cutter, extent found, pm_buffer *problem)
{
    const pm_slice sound = {pending(cutter).data, found.size};
    pm_buffer_printf(problem, "invalid JSON on line %" PRIu64 ": %s",
                     cutter->line + pm_slice_count(sound, cutter->line_end), found.fault);
    skip_record(cutter, true, problem);
}

static void report_too_long(pm_cutter *cutter, pm_buffer *problem)
{
    const uint64_t limit = cutter->options->max_record_bytes;
    const bool is_round = limit % (1 << 20) == 0;
    pm_buffer_printf(problem,
                     "the record is longer than the limit of %" PRIu64
                     " %s, which --max-record-size raises",
                     is_round ? limit >> 20 : limit, is_round ? "MiB" : "bytes");
    skip_record(cutter, false, problem);
}

/* Whether anything is wrong with how the file ends. */
static bool report_end(pm_cutter *cutter, pm_buffer *problem)
{
    const char *fault = pm_stream_fault(cutter->stream);
    cutter->finished = true;
    if (fault)
        pm_buffer_printf(problem, "%s; what came before this place was read", fault);
    else if (cutter->in_array)
        pm_buffer_puts(problem, "the file is truncated: its JSON array is never closed");
    return fault || cutter->in_array;
}

/* Makes the window into `out`, with the record just cut at its end. False if memory ran out. */
static bool give_window(pm_cutter *cutter, size_t record_size, pm_buffer *out)
{
    pm_buffer rest = {0}, *window = &cutter->window;
    pm_buffer_append(&rest, pending(cutter).data, pending(cutter).size);
    if (rest.failed || out->failed || !pm_buffer_reserve(window, out->size)) {
        pm_buffer_free(&rest);
        return false;
    }
    memmove(window->data + out->size, window->data + cutter->start - record_size, record_size);
    memcpy(window->data, pm_buffer_slice(out).data, out->size);
    const pm_buffer joined = {window->data, out->size + record_size, window->capacity, false,
                              false};
    pm_buffer_free(out);
    *out = joined;
    *window = rest;
    cutter->start = 0;
    return true;
}

/* A huge record is moved, as a copy would double the memory that it takes. */
static void hand_over(pm_cutter *cutter, size_t size, pm_buffer *out)
{
    consume(cutter, size);
    if (size < HUGE_BYTES || !give_window(cutter, size, out))
        pm_buffer_append(out, pending(cutter).data - size, size);
}

/* Reads enough to tell the format, however the bytes trickle in. */
static bool read_start(pm_cutter *cutter, pm_slice *start)
{
    const bool may_be_lines =
        cutter->options->format == PM_FORMAT_AUTO || cutter->options->format == PM_FORMAT_JSONL;
    for (;;) {
        *start = pending(cutter);
        start->size = start->size < PM_SNIFF_BYTES ? start->size : PM_SNIFF_BYTES;
        if (cutter->ended || start->size == PM_SNIFF_BYTES)
            return true;
        if (may_be_lines && strcmp(cutter->input->path, "-") == 0 &&
            pm_format_first_line_is_record(*start))
            return true;
        if (!fill(cutter))
            return false;
    }
}

static bool refuse(pm_buffer *problem, const char *why)
{
    pm_buffer_puts(problem, why);
    return false;
}

static bool read_header(pm_cutter *cutter, pm_slice start, pm_buffer *problem)
{
    const pm_corpus_options *options = cutter->options;
    const pm_header header =
        pm_csv_find_header(start, cutter->format == PM_FORMAT_TSV ? '\t' : ',', options);
    if (!header.row.data || header.ambiguous) {
        pm_buffer_printf(problem, "%s named \"%s\"",
                         header.row.data ? "the header has more than one column"
                                         : "found no header with a column",
                         options->text_field);
        if (options->tokens_field[0])
            pm_buffer_printf(problem, " or \"%s\"", options->tokens_field);
        pm_buffer_puts(problem, header.row.data
                                    ? "; rename one"
                                    : "; name it with --text-field, or pass --format text");
        return false;
    }
    if (pm_slice_end(header.row) - start.data == PM_SNIFF_BYTES)
        return refuse(problem, "the header does not end within the limit of 64 KiB");
    const pm_slice names = pm_slice_trim(header.row);
    pm_buffer_append(&cutter->header, names.data, names.size);
    cutter->table = header.table;
    consume(cutter, (size_t)(pm_slice_end(header.row) - start.data));
    return true;
}

/* Opens the file and settles its format. False, with a problem, if nothing in it can be read. */
static bool begin(pm_cutter *cutter, pm_buffer *problem)
{
    const pm_input *input = cutter->input;
    const pm_corpus_options *options = cutter->options;
    if (!input->failure)
        cutter->descriptor =
            strcmp(input->path, "-") == 0 ? dup(STDIN_FILENO) : open(input->path, O_RDONLY);
    if (cutter->descriptor < 0) {
        pm_buffer_puts(problem, "cannot read the file: ");
        return refuse(problem, strerror(input->failure ? input->failure : errno));
    }
    pm_slice start;
    cutter->stream = pm_stream_create(cutter->descriptor, options->encoding);
    if (!cutter->stream || !read_start(cutter, &start))
        return refuse(problem, "out of memory");
    if (pm_format_foreign(start))
        return refuse(problem, pm_format_foreign(start));

    const bool guessing = options->format == PM_FORMAT_AUTO;
    cutter->format =
        guessing ? pm_format_guess(input->path, start, options) : (pm_format)options->format;
    if (guessing && cutter->format == PM_FORMAT_TEXT && memchr(start.data, '\0', start.size))
        return refuse(problem, "this is a binary file, not text (--format text reads it anyway)");
    if (!memchr(start.data, '\n', start.size) && memchr(start.data, '\r', start.size))
        cutter->line_end = '\r';
    cutter->arrays_are_chats =
        cutter->format == PM_FORMAT_JSON && pm_format_opens_chat(start, options);
    if (!is_table(cutter) || pm_slice_trim_start(start).size == 0)
        return true;
    if (cutter->ended && !sees_all(cutter) && !memchr(start.data, cutter->line_end, start.size))
        return refuse(problem, pm_stream_fault(cutter->stream));
    return read_header(cutter, start, problem);
}

/* Appends a record and sets the piece's format, or appends a problem. False if there is neither. */
static bool cut(pm_cutter *cutter, pm_piece *piece, pm_buffer *out)
{
    const uint64_t limit = cutter->options->max_record_bytes;
    for (;;) {
        const extent found = measure(cutter);
        piece->line = cutter->line;
        if (found.kind == FILLER) {
            consume(cutter, found.size);
            continue;
        }
        if ((found.kind == NEED_MORE ? pending(cutter).size : found.size) > limit) {
            report_too_long(cutter, out);
        } else if (found.kind == BROKEN) {
            report_broken(cutter, found, out);
        } else if (found.kind == RECORD) {
            piece->format = cutter->format;
            piece->table = cutter->table;
            hand_over(cutter, found.size, out);
        } else if (cutter->ended) {
            return report_end(cutter, out);
        } else if (fill(cutter)) {
            continue;
        } else {
            pm_buffer_puts(out, "out of memory while reading the record");
            skip_record(cutter, false, out);
        }
        return true;
    }
}

void pm_cutter_open(pm_cutter *cutter, const pm_input *input, const pm_corpus_options *options)
{
    *cutter = (pm_cutter){
        .options = options, .input = input, .descriptor = -1, .line = 1, .line_end = '\n'};
}

void pm_cutter_close(pm_cutter *cutter)
{
    if (cutter->input && cutter->descriptor >= 0)
        close(cutter->descriptor);
    pm_stream_destroy(cutter->stream);
    pm_buffer_free(&cutter->window);
    pm_buffer_free(&cutter->header);
    *cutter = (pm_cutter){0};
}

bool pm_cutter_next(pm_cutter *cutter, pm_piece *piece, pm_buffer *out)
{
    if (cutter->finished)
        return false;
    const size_t before = out->size;
    *piece = (pm_piece){.source = cutter->input->path, .line = cutter->line};
    if (!cutter->stream && !begin(cutter, out))
        cutter->finished = true;
    else if (!cut(cutter, piece, out))
        return false;
    piece->number = ++cutter->number;
    piece->size = out->size - before;
    return true;
}

bool pm_cutter_may_block(const pm_cutter *cutter)
{
    if (!cutter->input->is_stream || cutter->ended || cutter->finished)
        return false;
    const pm_slice next = pm_slice_trim_start(pending(cutter));
    const bool has_more = next.size >= PIPE_BYTES || memchr(next.data, cutter->line_end, next.size);
    return !cutter->stream || (!has_more && pm_stream_may_block(cutter->stream));
}
