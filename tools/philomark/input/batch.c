/* Parsing the pieces of a batch into records. */
#include "input/batch.h"

#include <stdlib.h>

/* For text outside JSON, where the line ends are those of the system that saved the file. */
static void set_plain_text(pm_batch *batch, pm_cell cell)
{
    pm_record_reader *reader = &batch->reader;
    const pm_slice raw = cell.contents;
    const bool has_cr = !batch->options->keep_crlf && memchr(raw.data, '\r', raw.size);
    if (!has_cr && !cell.quoted) {
        pm_record_read_text(reader, raw);
        return;
    }
    pm_buffer *text = &reader->text;
    pm_csv_unquote(cell, text);
    if (has_cr) {
        size_t size = 0;
        for (size_t i = 0; i < text->size; i++)
            if (text->data[i] != '\r' || i + 1 == text->size || text->data[i + 1] != '\n')
                text->data[size++] = text->data[i];
        text->size = size;
    }
    pm_record_read_text(reader, pm_buffer_slice(text));
}

static void read_row(pm_batch *batch, const pm_table *table, pm_slice bytes)
{
    pm_record_reader *reader = &batch->reader;
    const pm_row row = pm_csv_row(table, bytes, true);
    const pm_cell text = row.field[PM_FIELD_TEXT], tokens = row.field[PM_FIELD_TOKENS];
    if (row.field[PM_FIELD_ID].contents.data && !row.fault) {
        pm_csv_unquote(row.field[PM_FIELD_ID], &reader->id);
        const pm_slice id = pm_slice_trim(pm_buffer_slice(&reader->id));
        reader->record.id = id.size > 0 ? id : (pm_slice){0};
    }

    if (row.fault)
        pm_record_refuse(reader, "%s", row.fault);
    else if (row.n_filled > table->n_columns)
        pm_record_refuse(reader,
                         "the row has %zu cells but the header has %zu; a text that holds the "
                         "delimiter needs double quotes",
                         row.n_filled, table->n_columns);
    else if (pm_record_read_tokens_cell(reader, tokens.contents, text.contents.data))
        return;
    else if (text.contents.data)
        set_plain_text(batch, text);
    else if (tokens.contents.data)
        pm_record_refuse(reader, "the \"%s\" cell is empty", batch->options->tokens_field);
    else
        pm_record_refuse(reader, "the row ends after %zu of the header's %zu cells", row.n_cells,
                         table->n_columns);
}

static void read_piece(pm_batch *batch, const pm_piece *piece, pm_slice bytes)
{
    pm_record_reader *reader = &batch->reader;
    reader->text_field = batch->options->text_field;
    reader->tokens_field = batch->options->tokens_field;
    reader->id_field = batch->options->id_field;
    pm_record_start(reader, piece->source, piece->number, piece->line);
    switch (piece->format) {
    case PM_FORMAT_AUTO: pm_record_refuse(reader, "%.*s", (int)bytes.size, bytes.data); break;
    case PM_FORMAT_JSONL:
    case PM_FORMAT_JSON: pm_record_read_json(reader, bytes); break;
    case PM_FORMAT_CSV:
    case PM_FORMAT_TSV: read_row(batch, &piece->table, bytes); break;
    case PM_FORMAT_LINES:
        bytes.size -= pm_slice_end(bytes)[-1] == '\r';
        pm_record_read_text(reader, bytes);
        break;
    case PM_FORMAT_TEXT: set_plain_text(batch, (pm_cell){bytes, false}); break;
    }
}

const pm_record *pm_batch_next(pm_batch *batch)
{
    if (!pm_record_next_reply(&batch->reader)) {
        if (batch->next_piece == pm_batch_count(batch))
            return NULL;
        const pm_piece *piece = (const pm_piece *)batch->pieces.data + batch->next_piece++;
        read_piece(batch, piece,
                   (pm_slice){pm_batch_bytes(batch).data + batch->next_byte, piece->size});
        batch->next_byte += piece->size;
    }
    return pm_record_finish(&batch->reader);
}

pm_batch *pm_batch_create(void)
{
    return calloc(1, sizeof(pm_batch));
}

void pm_batch_destroy(pm_batch *batch)
{
    if (!batch)
        return;
    pm_buffer_free(&batch->pieces);
    pm_buffer_free(&batch->bytes);
    pm_record_reader_free(&batch->reader);
    free(batch);
}

void pm_batch_clear(pm_batch *batch)
{
    pm_buffer_clear(&batch->pieces);
    pm_buffer_clear(&batch->bytes);
    batch->next_piece = 0;
    batch->next_byte = 0;
    batch->reader.record = (pm_record){0};
}

size_t pm_batch_count(const pm_batch *batch)
{
    return batch->pieces.size / sizeof(pm_piece);
}

pm_slice pm_batch_bytes(const pm_batch *batch)
{
    return pm_buffer_slice(&batch->bytes);
}

uint64_t pm_batch_progress(const pm_batch *batch)
{
    return batch->progress;
}
