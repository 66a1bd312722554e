#include "input/file_reader.h"

#include <inttypes.h>

enum { DOS_END_MARK = 0x1A };

static pm_slice pending(const pm_file_reader *reader)
{
    return pm_read_ahead_bytes(&reader->ahead);
}

static const char *fault(const pm_file_reader *reader)
{
    return reader->ahead.fault.message[0] ? reader->ahead.fault.message : NULL;
}

static void consume(pm_file_reader *reader, size_t size)
{
    pm_file_state *file = &reader->state;
    file->line += pm_slice_count((pm_slice){pending(reader).data, size}, file->line_end);
    reader->ahead.used += size;
}

static bool fill(pm_file_reader *reader)
{
    const bool had_memory = pm_read_ahead_fill(&reader->ahead);
    reader->state.ended = reader->ahead.ended;
    reader->state.sees_all = reader->ahead.ended && !fault(reader);
    return had_memory;
}

static bool refuse_file(pm_buffer *problem, const char *why)
{
    pm_buffer_puts(problem, why);
    return false;
}

/* Reads until `start` is final or has a whole line. A final one is the same however reads fell. */
static void extend_start(pm_file_reader *reader, pm_file_start *start)
{
    for (bool has_line = false; !has_line && !start->is_final;) {
        const bool had_memory = fill(reader);
        const pm_slice bytes = pending(reader), text = pm_slice_trim_start(bytes);
        const size_t wanted = pm_format_start_size(bytes, start->options);
        start->bytes = (pm_slice){bytes.data, PM_MIN(bytes.size, wanted)};
        start->is_all = reader->state.sees_all && bytes.size < wanted;
        start->is_final = reader->state.ended || bytes.size >= wanted || !had_memory;
        has_line = memchr(text.data, '\n', text.size);
    }
}

/* Settles the format and passes over the header. False, with a problem, if nothing can be read. */
static bool read_start(pm_file_reader *reader, pm_buffer *problem)
{
    pm_file_state *file = &reader->state;
    pm_file_start start = {.named = pm_format_named(file->source, file->options),
                           .options = file->options};
    pm_extent header = {PM_EXTENT_UNKNOWN, 0};
    while (header.kind == PM_EXTENT_UNKNOWN) {
        extend_start(reader, &start);
        const pm_format *format = reader->format = pm_format_choose(&start, file);
        const char *refusal = pm_format_refusal(&start, format);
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
        return refuse_file(problem, fault(reader) ? fault(reader) : file->problem.message);
    consume(reader, header.size);
    return true;
}

static bool open_file(pm_file_reader *reader, pm_buffer *problem)
{
    const pm_input *input = reader->input;
    const int cause = input->failure ? input->failure
                                     : pm_read_ahead_open(&reader->ahead, input->path,
                                                          reader->state.options->encoding);
    if (cause)
        pm_buffer_printf(problem, "cannot read the file: %s", strerror(cause));
    return !cause && read_start(reader, problem);
}

static pm_extent measure(pm_file_reader *reader)
{
    const pm_slice input = pending(reader);
    if (reader->format->ends_record && input.size == 0)
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    if (reader->format->ends_record && input.data[0] == DOS_END_MARK)
        return (pm_extent){PM_EXTENT_FILLER, 1};
    return reader->format->split(&reader->state, input);
}

/* Passes over the pending record without holding it, and names its last line if it had several. */
static void skip_record(pm_file_reader *reader, bool is_broken, pm_buffer *problem)
{
    pm_file_state *file = &reader->state;
    if (!reader->format->ends_record || pending(reader).size == 0) {
        reader->finished = true;
        return;
    }
    const uint64_t first_line = file->line;
    pm_skip_state skip = {.is_broken = is_broken, .opener = pending(reader).data[0]};
    reader->format->ends_record(file, &skip, skip.opener);
    for (size_t size = 1;; size = 0) {
        const pm_slice input = pending(reader);
        while (size < input.size && !reader->format->ends_record(file, &skip, input.data[size]))
            size++;
        consume(reader, size);
        if (size < input.size)
            break;
        if (file->ended || !fill(reader)) {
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
static bool report_end(pm_file_reader *reader, pm_buffer *problem)
{
    reader->finished = true;
    if (fault(reader))
        pm_buffer_printf(problem, "%s; what came before this place was read", fault(reader));
    else if (reader->state.unclosed)
        pm_buffer_puts(problem, reader->state.unclosed);
    return fault(reader) || reader->state.unclosed;
}

static bool should_not_wait(const pm_file_reader *reader, const pm_batch *batch)
{
    return batch->records.count > 0 && reader->input->is_stream &&
           !(reader->format && pm_decompressor_is_ready(reader->ahead.file, 0));
}

/* Appends a record's bytes and sets its format, or appends a problem. False if it does neither. */
static bool split_next(pm_file_reader *reader, pm_batch *batch, pm_raw_record *record)
{
    const uint64_t limit = reader->state.options->max_record_bytes;
    for (;;) {
        const pm_extent next = measure(reader);
        record->line = reader->state.line;
        if (next.kind == PM_EXTENT_FILLER) {
            consume(reader, next.size);
            continue;
        }
        if ((next.kind == PM_EXTENT_UNKNOWN ? pending(reader).size : next.size) > limit) {
            report_too_long(limit, &batch->problems);
        } else if (next.kind == PM_EXTENT_RECORD) {
            record->format = reader->format;
            record->layout = reader->state.layout;
            consume(reader, next.size);
            pm_read_ahead_give(&reader->ahead, next.size, &batch->bytes);
            return true;
        } else if (next.kind == PM_EXTENT_BROKEN) {
            pm_buffer_puts(&batch->problems, reader->state.problem.message);
            skip_record(reader, true, &batch->problems);
            return true;
        } else if (reader->state.ended) {
            return report_end(reader, &batch->problems);
        } else if (should_not_wait(reader, batch)) {
            return false;
        } else if (fill(reader)) {
            continue;
        } else {
            pm_buffer_puts(&batch->problems, "out of memory while reading the record");
        }
        skip_record(reader, false, &batch->problems);
        return true;
    }
}

void pm_file_reader_open(pm_file_reader *reader, const pm_input *input,
                         const pm_corpus_options *options)
{
    reader->input = input;
    reader->state =
        (pm_file_state){.options = options, .source = input->path, .line = 1, .line_end = '\n'};
}

void pm_file_reader_close(pm_file_reader *reader)
{
    pm_read_ahead_close(&reader->ahead);
    pm_buffer_free(&reader->state.headings);
    *reader = (pm_file_reader){0};
}

bool pm_file_reader_next(pm_file_reader *reader, pm_batch *batch, pm_raw_record *record)
{
    if (reader->finished || (!reader->format && should_not_wait(reader, batch)))
        return false;
    const size_t bytes_before = batch->bytes.size, problems_before = batch->problems.size;
    reader->state.choices = &batch->choices;
    *record = (pm_raw_record){.source = reader->input->path, .line = reader->state.line};
    if (!reader->format && !open_file(reader, &batch->problems))
        reader->finished = true;
    else if (!split_next(reader, batch, record))
        return false;
    record->number = ++reader->state.n_records;
    record->start = record->format ? bytes_before : problems_before;
    record->end = record->format ? batch->bytes.size : batch->problems.size;
    return true;
}

uint64_t pm_file_reader_position(const pm_file_reader *reader)
{
    return reader->ahead.file ? pm_decompressor_position(reader->ahead.file) : 0;
}
