#include "input/record_texts.h"

#include "base/utf8.h"
#include "input/logs/arguments.h"
#include "input/record_tokens.h"

/* Pieces of a log that have one path and one kind. */
typedef struct piece_run {
    const pm_log_piece *pieces;
    size_t count;
} piece_run;

/* Returns whether the string was sound. */
static bool append_string(pm_record_reader *reader, pm_slice string)
{
    const char *fault = pm_json_unquote(string, &reader->text);
    if (fault)
        pm_record_refuse(reader, "at byte %zu the text has %s", reader->text.size, fault);
    return !fault;
}

/* Escapes stand for whole characters, so the check can be of the string, which is often ASCII. */
void pm_record_read_json_text(pm_record_reader *reader, pm_slice string)
{
    if (!memchr(string.data, '\\', string.size))
        pm_record_read_text(reader, pm_slice_part(string, 1, string.size - 1));
    else if (!append_string(reader, string))
        return;
    else if (pm_utf8_valid_prefix(string) == string.size)
        reader->record.text = pm_buffer_slice(&reader->text);
    else
        pm_record_read_text(reader, pm_buffer_slice(&reader->text));
}

static bool have_one_path(const pm_log_piece *a, const pm_log_piece *b)
{
    return a->message == b->message && a->number == b->number && pm_slice_equal(a->label, b->label);
}

static const pm_log_piece *upcoming_piece(const pm_record_reader *reader)
{
    const pm_log *log = &reader->log;
    return reader->next_piece < log->pieces.count ? &log->pieces.items[reader->next_piece] : NULL;
}

static piece_run take_run(pm_record_reader *reader)
{
    piece_run run = {upcoming_piece(reader), 0};
    for (const pm_log_piece *next; (next = upcoming_piece(reader)); reader->next_piece++) {
        if (next->writing != run.pieces->writing || !have_one_path(next, run.pieces))
            break;
        run.count++;
    }
    return run;
}

static void read_strings(pm_record_reader *reader, piece_run run)
{
    const bool are_arguments = run.pieces->writing == PM_WRITING_ARGUMENTS;
    if (run.count == 1 && !are_arguments && pm_json_is(run.pieces->value, '"')) {
        pm_record_read_json_text(reader, run.pieces->value);
        return;
    }
    for (size_t i = 0; i < run.count && !reader->record.problem; i++) {
        const pm_slice value = run.pieces[i].value;
        if (pm_json_is(value, '"'))
            append_string(reader, value);
        else if (are_arguments)
            pm_arguments_write_json(value, &reader->text, &reader->scratch);
        else
            pm_record_refuse(reader, "the content of the message is not text");
    }
    if (are_arguments)
        pm_arguments_add_decoded(&reader->text, &reader->scratch);
    if (!reader->record.problem)
        pm_record_read_text(reader, pm_buffer_slice(&reader->text));
}

/* Ids stand in for the answer that follows them, if they can. */
static void read_ids(pm_record_reader *reader, const pm_log_piece *ids)
{
    const pm_log_piece *next = upcoming_piece(reader);
    if (!next || next->writing != PM_WRITING_ANSWER || next->message != ids->message) {
        pm_record_read_json_tokens(reader, ids->value);
        return;
    }
    const piece_run answer = take_run(reader);
    bool has_ids = pm_record_has_tokens(ids->value, true);
    if (has_ids) {
        pm_record_note_tokens(reader);
        pm_record_read_json_tokens(reader, ids->value);
    }
    for (size_t i = 0; has_ids && i < answer.count; i++)
        has_ids = !pm_record_drop_partial_tokens(reader, answer.pieces[i].value);
    if (!has_ids)
        read_strings(reader, answer);
}

static void read_run(pm_record_reader *reader, piece_run run)
{
    const char *advice = reader->omits_flags ? "" : "; --text-field can name the field to score";
    switch (run.pieces->writing) {
    case PM_WRITING_IDS: read_ids(reader, run.pieces); break;
    case PM_WRITING_UNKNOWN:
        pm_record_refuse(reader,
                         "this field may hold the model's text, but its shape is not known, so it "
                         "was not scored%s",
                         advice);
        break;
    case PM_WRITING_STRANGER:
        pm_record_refuse(reader,
                         "the speaker of this message is not known to be the model or not, so it "
                         "was not scored%s",
                         advice);
        break;
    case PM_WRITING_SPLIT:
        pm_record_refuse(reader, "this stream was closed early, at the limit on what open streams "
                                 "may hold, so it was scored in parts");
        break;
    case PM_WRITING_MIXED:
        pm_record_refuse(reader, "streams with no ids overlap here, so their chunks could not be "
                                 "told apart and were scored mixed");
        break;
    default: read_strings(reader, run);
    }
}

static void start_reply(pm_record_reader *reader, const pm_log_piece *piece)
{
    pm_record *record = &reader->record;
    pm_buffer_clear(&reader->text);
    pm_buffer_clear(&reader->tokens);
    pm_buffer_clear(&reader->message);
    pm_log_write_path(&reader->log, piece, &reader->message);
    *record = (pm_record){.source = record->source,
                          .number = record->number,
                          .line = record->line,
                          .part = record->part,
                          .id = record->id,
                          .id_is_number = record->id_is_number,
                          .group = record->group,
                          .message =
                              pm_buffer_append(&reader->message, "", 1) ? reader->message.data : "",
                          .chosen_field = reader->log.first_member,
                          .chosen_how = "as a chat; --text-field overrides that"};
}

/* Servers send reasoning under two names, for old clients and new. Calls may repeat in earnest. */
static bool may_repeat(const pm_log_piece *piece, const pm_log_piece *next)
{
    return next && next->message == piece->message && next->writing == piece->writing &&
           piece->writing != PM_WRITING_ARGUMENTS;
}

static bool read_next_reply(pm_record_reader *reader)
{
    while (upcoming_piece(reader)) {
        const piece_run run = take_run(reader);
        start_reply(reader, run.pieces);
        read_run(reader, run);
        const pm_slice text = reader->record.text;
        pm_buffer *earlier = &reader->earlier_text;
        const bool is_repeat = text.size > 0 && pm_slice_equal(text, pm_buffer_slice(earlier));
        pm_buffer_clear(earlier);
        if (may_repeat(run.pieces, upcoming_piece(reader)))
            pm_buffer_put(earlier, text);
        if (!is_repeat)
            return true;
    }
    return false;
}

void pm_record_read_first_reply(pm_record_reader *reader)
{
    reader->next_piece = 0;
    pm_buffer_clear(&reader->earlier_text);
    read_next_reply(reader);
}

bool pm_record_next_reply(pm_record_reader *reader)
{
    return reader->record.message && read_next_reply(reader);
}
