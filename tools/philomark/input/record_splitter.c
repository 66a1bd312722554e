#include "input/record_splitter.h"

#include <inttypes.h>

enum { DOS_END_MARK = 0x1A };

static pm_slice pending(const pm_record_splitter *splitter)
{
    return pm_read_ahead_bytes(&splitter->ahead);
}

static const char *fault(const pm_record_splitter *splitter)
{
    return splitter->ahead.fault.message[0] ? splitter->ahead.fault.message : NULL;
}

static void consume(pm_record_splitter *splitter, size_t size)
{
    pm_file_state *file = &splitter->state;
    file->line += pm_slice_count((pm_slice){pending(splitter).data, size}, file->line_end);
    splitter->ahead.used += size;
}

static bool fill(pm_record_splitter *splitter)
{
    const bool had_memory = pm_read_ahead_fill(&splitter->ahead);
    splitter->state.ended = splitter->ahead.ended;
    splitter->state.sees_all = splitter->ahead.ended && !fault(splitter);
    return had_memory;
}

static bool refuse_file(pm_buffer *problem, const char *why)
{
    pm_buffer_puts(problem, why);
    return false;
}

/* Reads until `start` is final or has a whole line. A final one is the same however reads fell. */
static void extend_start(pm_record_splitter *splitter, pm_file_start *start)
{
    for (bool has_line = false; !has_line && !start->is_final;) {
        const bool had_memory = fill(splitter);
        const pm_slice bytes = pending(splitter), text = pm_slice_trim_start(bytes);
        const size_t wanted = pm_format_start_size(bytes, start->options);
        start->bytes = (pm_slice){bytes.data, PM_MIN(bytes.size, wanted)};
        start->is_all = splitter->state.sees_all && bytes.size < wanted;
        start->is_final = splitter->state.ended || bytes.size >= wanted || !had_memory;
        has_line = memchr(text.data, '\n', text.size);
    }
}

bool pm_record_splitter_start(pm_record_splitter *splitter, const pm_format *named,
                              pm_buffer *problem)
{
    pm_file_state *file = &splitter->state;
    pm_file_start start = {.named = named, .options = file->options};
    pm_extent header = {PM_EXTENT_UNKNOWN, 0};
    while (header.kind == PM_EXTENT_UNKNOWN) {
        extend_start(splitter, &start);
        const pm_format *format = file->is_converted ? named : pm_format_choose(&start, file);
        const char *refusal = file->is_converted ? NULL : pm_format_refusal(&start, format);
        splitter->format = format;
        if (refusal)
            return refuse_file(problem, refusal);
        if (format)
            header = format->read_header ? format->read_header(file, &start)
                                         : (pm_extent){PM_EXTENT_FILLER, 0};
    }
    if (!memchr(start.bytes.data, '\n', start.bytes.size) &&
        memchr(start.bytes.data, '\r', start.bytes.size))
        file->line_end = '\r';
    if (header.kind == PM_EXTENT_BROKEN)
        return refuse_file(problem, fault(splitter) ? fault(splitter) : file->problem.message);
    consume(splitter, header.size);
    return true;
}

static pm_extent measure(pm_record_splitter *splitter)
{
    const pm_slice input = pending(splitter);
    if (splitter->format->ends_record && input.size == 0)
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    if (splitter->format->ends_record && input.data[0] == DOS_END_MARK)
        return (pm_extent){PM_EXTENT_FILLER, 1};
    return splitter->format->split(&splitter->state, input);
}

/* Passes over the pending record without holding it, and names its last line if it had several. */
static void skip_record(pm_record_splitter *splitter, bool is_broken, pm_buffer *problem)
{
    pm_file_state *file = &splitter->state;
    if (!splitter->format->ends_record || pending(splitter).size == 0) {
        splitter->finished = true;
        return;
    }
    const uint64_t first_line = file->line;
    pm_skip_state skip = {.is_broken = is_broken, .opener = pending(splitter).data[0]};
    splitter->format->ends_record(file, &skip, skip.opener);
    for (size_t size = 1;; size = 0) {
        const pm_slice input = pending(splitter);
        while (size < input.size && !splitter->format->ends_record(file, &skip, input.data[size]))
            size++;
        consume(splitter, size);
        if (size < input.size)
            break;
        if (file->ended || !fill(splitter)) {
            pm_buffer_puts(problem, "; the record runs to the end of the file");
            file->unclosed = NULL;
            return;
        }
    }
    if (file->line > first_line + 1)
        pm_buffer_printf(problem, "; the scan goes on at line %" PRIu64, file->line);
}

static void report_too_long(uint64_t limit, pm_buffer *problem)
{
    const bool is_round = limit % (1 << 20) == 0;
    pm_buffer_printf(problem,
                     "the record is longer than the limit of %" PRIu64
                     " %s, which --max-record-size raises",
                     is_round ? limit >> 20 : limit, is_round ? "MiB" : "bytes");
}

/* Returns whether anything is wrong with how the file ends. */
static bool report_end(pm_record_splitter *splitter, pm_buffer *problem)
{
    splitter->finished = true;
    if (fault(splitter))
        pm_buffer_printf(problem, "%s; what came before this place was read", fault(splitter));
    else if (splitter->state.unclosed)
        pm_buffer_puts(problem, splitter->state.unclosed);
    return fault(splitter) || splitter->state.unclosed;
}

static bool should_not_wait(const pm_record_splitter *splitter, const pm_batch *batch)
{
    return batch->records.count > 0 && !pm_read_ahead_is_ready(&splitter->ahead, 0);
}

/* Appends a record's bytes and sets its format, or appends a problem. False if it does neither. */
static bool split_next(pm_record_splitter *splitter, pm_batch *batch, pm_raw_record *record)
{
    const uint64_t limit = splitter->state.options->max_record_bytes;
    for (;;) {
        const pm_extent next = measure(splitter);
        record->line = splitter->state.line;
        if (next.kind == PM_EXTENT_FILLER) {
            consume(splitter, next.size);
            continue;
        }
        if ((next.kind == PM_EXTENT_UNKNOWN ? pending(splitter).size : next.size) > limit) {
            report_too_long(limit, &batch->problems);
        } else if (next.kind == PM_EXTENT_RECORD) {
            record->format = splitter->format;
            record->layout = splitter->state.layout;
            consume(splitter, next.size);
            pm_read_ahead_give(&splitter->ahead, next.size, &batch->bytes);
            return true;
        } else if (next.kind == PM_EXTENT_BROKEN) {
            pm_buffer_puts(&batch->problems, splitter->state.problem.message);
            skip_record(splitter, true, &batch->problems);
            return true;
        } else if (splitter->state.ended) {
            return report_end(splitter, &batch->problems);
        } else if (should_not_wait(splitter, batch)) {
            return false;
        } else if (fill(splitter)) {
            continue;
        } else {
            pm_buffer_puts(&batch->problems, "out of memory while reading the record");
        }
        skip_record(splitter, false, &batch->problems);
        return true;
    }
}

bool pm_record_splitter_next(pm_record_splitter *splitter, pm_batch *batch, pm_raw_record *record)
{
    splitter->state.choices = &batch->choices;
    const bool has_record = split_next(splitter, batch, record);
    splitter->state.n_records += has_record;
    return has_record;
}

void pm_record_splitter_close(pm_record_splitter *splitter)
{
    pm_read_ahead_close(&splitter->ahead);
    pm_buffer_free(&splitter->state.headings);
}
