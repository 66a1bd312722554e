#include "output/notes.h"

#include "base/error.h"

/* A note is a struct and then what it points to: each a size, that many bytes, a NUL and padding.
 */
typedef uint64_t field_size;

#define ABSENT UINT64_MAX

static size_t padded(size_t size)
{
    return (size / sizeof(field_size) + 1) * sizeof(field_size);
}

static void put(pm_buffer *notes, const void *data, size_t size)
{
    static const char zeros[sizeof(field_size)];
    const field_size stored = data ? size : ABSENT;
    pm_buffer_append(notes, &stored, sizeof stored);
    if (data) {
        pm_buffer_append(notes, data, size);
        pm_buffer_append(notes, zeros, padded(size) - size);
    }
}

static void put_string(pm_buffer *notes, const char *string)
{
    put(notes, string, string ? strlen(string) : 0);
}

static pm_slice take(pm_slice *notes)
{
    field_size size;
    memcpy(&size, notes->data, sizeof size);
    const pm_slice field =
        size == ABSENT ? (pm_slice){0} : (pm_slice){notes->data + sizeof size, size};
    *notes = pm_slice_after(*notes, sizeof size + (field.data ? padded(field.size) : 0));
    return field;
}

static void take_struct(pm_slice *notes, void *out, size_t size)
{
    memcpy(out, notes->data, size);
    *notes = pm_slice_after(*notes, size);
}

void pm_notes_add(pm_buffer *notes, const pm_result *result)
{
    const pm_record *record = result->record;
    const report_entry entry = {.source = record->source, .record = record->number};
    pm_buffer_append(notes, &entry, sizeof entry);
    put(notes, record->id.data, record->id.size);
    put_string(notes, record->message);
    put_string(notes, result->problem);
    if (result->problem)
        return;
    const pm_score *score = result->score;
    pm_buffer_append(notes, score, sizeof *score);
    put_string(notes, score->profile_name);
    put(notes, score->spans, score->n_spans * sizeof *score->spans);
    put(notes, result->span_bytes, score->n_spans * sizeof *result->span_bytes);
    put(notes, score->is_watermarked ? record->text.data : NULL, record->text.size);
}

pm_status pm_notes_report(pm_slice notes, html_report *report, pm_error *error)
{
    while (notes.size > 0) {
        report_entry entry;
        take_struct(&notes, &entry, sizeof entry);
        pm_score score;
        entry.id = take(&notes).data;
        entry.part = take(&notes).data;
        entry.error = take(&notes).data;
        if (!entry.error) {
            take_struct(&notes, &score, sizeof score);
            score.profile_name = take(&notes).data;
            score.spans = (const pm_span *)take(&notes).data;
            entry.passages = (const pm_byte_range *)take(&notes).data;
            const pm_slice text = take(&notes);
            entry.text = text.data;
            entry.text_size = text.size;
            entry.score = &score;
        }
        PM_TRY(html_report_add(report, &entry, error));
    }
    return PM_OK;
}
