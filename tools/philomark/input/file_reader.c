#include "input/file_reader.h"

void pm_file_reader_open(pm_file_reader *reader, const pm_input *input,
                         const pm_corpus_options *options, pm_converter *converter)
{
    reader->input = input;
    reader->options = options;
    reader->converter = converter;
    reader->kind = options->format || input->failure ? NULL : pm_document_kind_of(input->path);
}

void pm_file_reader_close(pm_file_reader *reader)
{
    pm_record_splitter_close(&reader->splitter);
    *reader = (pm_file_reader){0};
}

static void start_splitting(pm_file_reader *reader, const pm_format *named, pm_batch *batch)
{
    reader->splitter.state = (pm_file_state){.options = reader->options,
                                             .source = reader->input->path,
                                             .line = 1,
                                             .line_end = '\n',
                                             .is_converted = reader->is_converting,
                                             .choices = &batch->choices};
    reader->is_splitting = pm_record_splitter_start(&reader->splitter, named, &batch->problems);
}

static void open_file(pm_file_reader *reader, const pm_format *named, pm_batch *batch)
{
    const pm_input *input = reader->input;
    const int cause = input->failure
                          ? input->failure
                          : pm_read_ahead_open(&reader->splitter.ahead, input, reader->options);
    if (cause)
        pm_buffer_printf(&batch->problems, "cannot read the file: %s", strerror(cause));
    else
        start_splitting(reader, named, batch);
    reader->finished = !reader->is_splitting;
}

static void open_unconverted(pm_file_reader *reader, pm_batch *batch)
{
    const pm_format *format = reader->kind->unconverted;
    reader->kind = NULL;
    reader->is_converting = false;
    pm_choices_add(&batch->choices, reader->input->path,
                   PM_WARNING "read as it is stored, so markup or encoding may hide the mark; to "
                              "convert it, " PM_INSTALL_DOCUMENTS);
    open_file(reader, format, batch);
}

static void end_document(pm_file_reader *reader, pm_batch *batch)
{
    struct stat now;
    const pm_input *input = reader->input;
    const char *change = !input->is_stream && stat(input->path, &now) == 0
                             ? pm_stamp_change(&input->stamp, &now)
                             : NULL;
    if (change)
        pm_buffer_puts(&batch->problems, change);
    reader->finished = true;
}

/* Acts on the converter's next word. That may start a part, append a problem, or do neither. */
static void open_part(pm_file_reader *reader, pm_batch *batch)
{
    const bool is_first = !reader->is_converting;
    if (is_first)
        pm_converter_ask(reader->converter, reader->input->path, reader->options);
    reader->is_converting = true;
    const pm_part *part = pm_converter_next(reader->converter);
    if (!part) {
        end_document(reader, batch);
    } else if (part->format) {
        pm_record_splitter_close(&reader->splitter);
        reader->splitter = (pm_record_splitter){0};
        pm_read_ahead_open_part(&reader->splitter.ahead, reader->converter);
        start_splitting(reader, part->format, batch);
    } else if (part->note[0]) {
        pm_choices_add(&batch->choices, reader->input->path, "%s", part->note);
    } else if (is_first && part->needs_install && reader->kind->unconverted) {
        open_unconverted(reader, batch);
    } else {
        pm_buffer_puts(&batch->problems, part->problem);
    }
}

/* Whether there is now a record, or a problem in place of one. */
static bool find_record(pm_file_reader *reader, pm_batch *batch, pm_raw_record *record)
{
    const size_t problems_before = batch->problems.size;
    while (!reader->finished) {
        if (reader->is_splitting) {
            const bool has_record = pm_record_splitter_next(&reader->splitter, batch, record);
            reader->is_splitting = !reader->splitter.finished;
            reader->finished = reader->splitter.finished && !reader->kind;
            if (has_record || reader->is_splitting)
                return has_record;
            continue;
        }
        if (batch->records.count > 0 && (reader->kind || reader->input->is_stream))
            return false;
        if (reader->kind)
            open_part(reader, batch);
        else
            open_file(reader, pm_format_named(reader->input->path, reader->options), batch);
        if (batch->problems.size > problems_before || batch->problems.failed)
            return true;
    }
    return false;
}

static size_t add_label(pm_batch *batch, const char *label)
{
    const size_t place = batch->labels.size + 1;
    if (!label[0])
        return 0;
    batch->problems.failed |= !pm_buffer_append(&batch->labels, label, strlen(label) + 1);
    return place;
}

bool pm_file_reader_next(pm_file_reader *reader, pm_batch *batch, pm_raw_record *record)
{
    const size_t bytes_before = batch->bytes.size, problems_before = batch->problems.size;
    *record = (pm_raw_record){.source = reader->input->path, .line = 1};
    if (!find_record(reader, batch, record))
        return false;
    record->number = ++reader->n_records;
    record->start = record->format ? bytes_before : problems_before;
    record->end = record->format ? batch->bytes.size : batch->problems.size;
    if (reader->is_converting)
        record->line = 0;
    /* A converter that died may have been at work on a later part. */
    if (reader->is_converting && (record->format || !reader->splitter.ahead.fault.message[0])) {
        record->part = add_label(batch, reader->converter->part.name);
        record->id = add_label(batch, reader->converter->part.id);
    }
    return true;
}

/* The converter opens a document itself, so we read it again, and only if it is still the same. */
static void digest_document(const pm_input *input, pm_input_digest *digest)
{
    pm_stored_file file = {0};
    pm_error fault;
    if (input->is_stream) {
        digest->problem = "it is a pipe, which only the converter could read";
        return;
    }
    pm_stored_file_open(&file, input, true, &fault);
    pm_stored_file_digest(&file, digest);
    if (!digest->problem && digest->size != input->stamp.size)
        digest->problem = "it grew during the scan";
    pm_stored_file_close(&file);
}

pm_input_digest pm_file_reader_digest(pm_file_reader *reader)
{
    pm_input_digest digest = {.path = reader->input->path};
    if (reader->kind)
        digest_document(reader->input, &digest);
    else
        pm_stored_file_digest(&reader->splitter.ahead.stored, &digest);
    return digest;
}

uint64_t pm_file_reader_position(const pm_file_reader *reader)
{
    return pm_read_ahead_position(&reader->splitter.ahead);
}
