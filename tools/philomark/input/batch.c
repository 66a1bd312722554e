#include "input/batch.h"

static const char *label_at(const pm_batch *batch, size_t place)
{
    return place ? batch->labels.data + place - 1 : NULL;
}

static void parse(pm_batch *batch, const pm_raw_record *raw)
{
    pm_record_reader *reader = &batch->reader;
    reader->text_field = batch->options->text_field;
    reader->tokens_field = batch->options->tokens_field;
    reader->id_field = batch->options->id_field;
    reader->prefers_text = batch->options->prefers_text;
    reader->group_field = batch->options->group_field;
    pm_record_start(reader, raw->source, raw->number, raw->line);
    reader->record.part = label_at(batch, raw->part);
    if (raw->id)
        reader->record.id = pm_slice_of(label_at(batch, raw->id));
    const pm_slice bytes = pm_slice_part(
        pm_buffer_slice(raw->format ? &batch->bytes : &batch->problems), raw->start, raw->end);
    if (raw->format)
        raw->format->parse(reader,
                           (pm_parse_input){bytes, &raw->layout, batch->options->keep_crlf});
    else
        pm_record_refuse(reader, "%.*s", (int)bytes.size, bytes.data);
}

static void note_chosen_field(pm_batch *batch, const pm_record *record)
{
    batch->chosen_field = record->chosen_field;
    batch->chosen_how = record->chosen_how;
    pm_choices_add(&batch->choices, record->source, "read the field \"%.60s\", %s",
                   record->chosen_field, record->chosen_how);
}

const pm_record *pm_batch_next(pm_batch *batch)
{
    if (!pm_record_next_reply(&batch->reader)) {
        if (batch->n_parsed == batch->records.count)
            return NULL;
        parse(batch, &batch->records.items[batch->n_parsed++]);
    }
    const pm_record *record = pm_record_finish(&batch->reader);
    if (record->chosen_field &&
        (record->chosen_field != batch->chosen_field || record->chosen_how != batch->chosen_how))
        note_chosen_field(batch, record);
    return record;
}

void pm_batch_free(pm_batch *batch)
{
    free(batch->records.items);
    free(batch->choices.items);
    pm_buffer_free(&batch->bytes);
    pm_buffer_free(&batch->problems);
    pm_buffer_free(&batch->labels);
    pm_record_reader_free(&batch->reader);
}

void pm_batch_clear(pm_batch *batch)
{
    pm_buffer_clear(&batch->bytes);
    pm_buffer_clear(&batch->problems);
    pm_buffer_clear(&batch->labels);
    batch->records.count = batch->choices.count = batch->n_parsed = 0;
    batch->document = 0;
    batch->chosen_field = NULL;
    batch->reader.record = (pm_record){0};
}
