#include "input/record.h"

#include "base/utf8.h"
#include "input/logs/stream.h"
#include "input/logs/unread.h"
#include "input/record_texts.h"
#include "input/record_tokens.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_NAMES_LISTED = 8, MAX_NAME_BYTES = 40 };

/* What one pass over a record's object has found. The fields may be absent. */
typedef struct record_fields {
    pm_slice object, text, tokens;
    const pm_members *members;
} record_fields;

void pm_record_reader_free(pm_record_reader *reader)
{
    pm_buffer_free(&reader->id);
    pm_buffer_free(&reader->group);
    pm_buffer_free(&reader->text);
    pm_buffer_free(&reader->tokens);
    pm_log_free(&reader->log);
    pm_buffer_free(&reader->message);
    pm_buffer_free(&reader->scratch);
    pm_buffer_free(&reader->earlier_text);
}

void pm_record_start(pm_record_reader *reader, const char *source, uint64_t number, uint64_t line)
{
    pm_buffer_clear(&reader->id);
    pm_buffer_clear(&reader->group);
    pm_buffer_clear(&reader->text);
    pm_buffer_clear(&reader->tokens);
    reader->group_fault = NULL;
    reader->message.failed = reader->scratch.failed = reader->log.failed = false;
    reader->record = (pm_record){.source = source, .number = number, .line = line};
}

void pm_record_refuse(pm_record_reader *reader, const char *format, ...)
{
    char *message = reader->problem;
    const size_t size = sizeof reader->problem;
    const uint64_t line = reader->record.line;
    const size_t used = line ? (size_t)snprintf(message, size, "line %" PRIu64 ": ", line) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, size - used, format, arguments);
    va_end(arguments);
    reader->record.problem = message;
}

void pm_record_read_text(pm_record_reader *reader, pm_slice text)
{
    const size_t valid = pm_utf8_valid_prefix(text);
    if (valid == text.size)
        reader->record.text = text;
    else
        pm_record_refuse(reader, "the text is not valid UTF-8 at byte %zu%s", valid,
                         reader->omits_flags ? ""
                                             : "; if the file has another encoding, name it, as in "
                                               "--encoding windows-1252");
}

/* A string gives its contents, a number itself, and anything else its JSON as a string. */
static void set_json_id(pm_record_reader *reader, pm_slice value)
{
    if (pm_json_is_missing(value))
        return;
    pm_buffer_clear(&reader->id);
    const bool is_string = pm_json_is(value, '"') && !pm_json_unquote(value, &reader->id);
    reader->record.id = is_string ? pm_buffer_slice(&reader->id) : value;
    reader->record.id_is_number = pm_json_is_number(value);
}

/* Values that are not UTF-8 would look alike in the results. */
void pm_record_set_group(pm_record_reader *reader, pm_slice value)
{
    if (value.size == 0)
        reader->group_fault = "is empty";
    else if (pm_utf8_valid_prefix(value) < value.size)
        reader->group_fault = "is not valid UTF-8";
    else
        reader->record.group = value;
}

/* A table holds only text, so 1 and "1" name one group. */
static void set_json_group(pm_record_reader *reader, pm_slice value)
{
    if (value.size == 0)
        return;
    if (pm_json_is_missing(value))
        reader->group_fault = "is null";
    else if (pm_json_is(value, '{') || pm_json_is(value, '['))
        reader->group_fault = "is not one plain value";
    else if (!pm_json_is(value, '"'))
        pm_record_set_group(reader, value);
    else if (pm_json_unquote(value, &reader->group))
        reader->group_fault = "has a broken escape";
    else
        pm_record_set_group(reader, pm_buffer_slice(&reader->group));
}

/* Whether this is a wrapper, such as {"data": [{"text": ...}]}. */
static bool holds_records(pm_slice object, const pm_record_reader *reader)
{
    pm_json_cursor cursor = pm_json_enter(object);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);)
        if (pm_json_get(pm_json_get(value, "0"), reader->text_field).data)
            return true;
    return false;
}

/* Names the fields that the record does have, as one of them is likely the one meant. */
static void report_no_field(pm_record_reader *reader, pm_slice object)
{
    pm_buffer *words = &reader->text;
    pm_buffer_printf(words, "the record has no \"%s\"", reader->text_field);
    if (reader->tokens_field[0])
        pm_buffer_printf(words, " or \"%s\"", reader->tokens_field);
    pm_buffer_puts(words, " field");
    const char *lead = reader->omits_flags ? "; it has " : "; --text-field can name one of ";
    pm_json_cursor cursor = pm_json_enter(object);
    for (pm_slice key, value;
         cursor.count < MAX_NAMES_LISTED && pm_json_member(&cursor, &key, &value);)
        pm_buffer_printf(words, "%s%.*s", cursor.count == 1 ? lead : ", ",
                         key.size < MAX_NAME_BYTES ? (int)key.size : MAX_NAME_BYTES, key.data);
    if (holds_records(object, reader))
        pm_buffer_puts(words, "; one holds a list of records, which must be unwrapped first");
    pm_record_refuse(reader, "%.*s", (int)words->size, pm_buffer_slice(words).data);
}

/* Returns whether the value has anything of the model's. `prefix` is its path. */
static bool read_log(pm_record_reader *reader, pm_slice value, const char *prefix,
                     const pm_members *members)
{
    pm_log *log = &reader->log;
    pm_log_read(log, value,
                (pm_log_query){prefix, pm_slice_of(reader->tokens_field), .members = members});
    if (pm_log_is_chunk(log)) {
        pm_record_refuse(reader, "the record is one chunk of a stream, %s",
                         reader->omits_flags
                             ? "which cannot be scored alone; join the chunks, or scan the whole "
                               "stream with philomark detect"
                             : "in a place where it cannot be joined with the others");
        return true;
    }
    if (!log->has_speaker || log->pieces.count == 0)
        return false;
    if (*prefix)
        log->first_member = NULL;
    pm_record_read_first_reply(reader);
    return true;
}

/* A batch's row goes by the name that its author gave it, and a wrapper by that of its reply. */
static void set_log_id(pm_record_reader *reader)
{
    const pm_slice *slots = reader->log.slots;
    if (strcmp(reader->id_field, PM_ID_FIELD) != 0)
        return;
    if (slots[PM_SLOT_CUSTOM_ID].data)
        set_json_id(reader, slots[PM_SLOT_CUSTOM_ID]);
    else if (!reader->record.id.data)
        set_json_id(reader, slots[PM_SLOT_ID]);
}

/*
 * Reads a record as a log. The text field may lead to one, as `response.body` does. By default it
 * may also be something else, as it is in a reply of OpenAI's Responses.
 */
static bool read_as_log(pm_record_reader *reader, record_fields fields)
{
    const bool has_field = !pm_json_is_missing(fields.text);
    if (has_field && read_log(reader, fields.text, reader->text_field, NULL))
        return true;
    if (has_field && strcmp(reader->text_field, PM_TEXT_FIELD) != 0)
        return false;
    const bool had_speaker = has_field && reader->log.has_speaker;
    const bool is_log = read_log(reader, fields.object, "", fields.members);
    reader->log.has_speaker |= had_speaker;
    set_log_id(reader);
    return is_log;
}

static void report_nothing_to_score(pm_record_reader *reader, pm_slice object, pm_slice text)
{
    if (reader->log.has_speaker)
        pm_record_refuse(reader, "the chat has no text from the assistant");
    else if (text.data)
        pm_record_refuse(reader, "\"%s\" is %s", reader->text_field,
                         pm_json_is_missing(text)
                             ? "null"
                             : "neither a string nor a chat with text from the assistant");
    else
        report_no_field(reader, object);
}

/* What follows a value on its line must be blank. Returns whether the value is sound. */
static bool check_json(pm_record_reader *reader, pm_json_cursor cursor, pm_slice bytes)
{
    if (!cursor.fault && pm_slice_trim_start(pm_slice_between(cursor.at, cursor.end)).size > 0)
        cursor.fault = "more follows the record on its line";
    if (cursor.fault)
        pm_record_refuse(reader, "invalid JSON at column %zu: %s",
                         (size_t)(cursor.at - bytes.data) + 1, cursor.fault);
    return !cursor.fault;
}

static bool is_list_of_objects(pm_slice value)
{
    return pm_json_is(value, '[') && pm_json_is(pm_slice_trim_start(pm_slice_after(value, 1)), '{');
}

/* Whether the record has a chat, a reply or reasoning. */
static bool has_log(const pm_members *members)
{
    for (size_t i = 0; i < members->count; i++) {
        const pm_shape_row *row = members->items[i].row;
        const pm_slice value = members->items[i].value;
        if ((row->list && is_list_of_objects(value)) || pm_holds_reply(value) ||
            (!(row->signs & PM_SIGN_PROMPT) && pm_holds_prose(value) &&
             pm_names_answer(pm_slice_of(row->name))))
            return true;
    }
    return members->signs & PM_SIGN_THOUGHT;
}

/* A logger may save an event, or a whole stream, as a string. */
static void read_own_text(pm_record_reader *reader, pm_slice string)
{
    const bool opens_event =
        pm_slice_starts(string, "\"data:") || pm_slice_starts(string, "\"event:");
    if (opens_event && (pm_holds_reply(string) || pm_count_chunks(string) > 0))
        pm_record_refuse(reader, "the text is a captured stream inside a JSON string; unwrap it "
                                 "first, as with jq -r");
    else
        pm_record_read_json_text(reader, string);
}

/* Ids come first, then the text, and then whatever the record holds as a log. */
static void read_fields(pm_record_reader *reader, record_fields fields)
{
    pm_record *record = &reader->record;
    const pm_slice text = fields.text, tokens = fields.tokens;
    const bool is_string = pm_json_is(text, '"');
    if (pm_record_has_tokens(tokens, true)) {
        if (has_log(fields.members) || !pm_json_is_missing(text))
            pm_record_note_tokens(reader);
        pm_record_read_json_tokens(reader, tokens);
        if (is_string && pm_record_drop_partial_tokens(reader, text))
            pm_record_read_json_text(reader, text);
    } else if (is_string) {
        if (pm_slice_is(text, "\"\"") && read_as_log(reader, fields))
            return;
        if (has_log(fields.members) && strcmp(reader->text_field, PM_TEXT_FIELD) == 0) {
            record->chosen_field = reader->text_field;
            record->chosen_how = "not the chat or reply beside it; --text-field overrides that";
        }
        read_own_text(reader, text);
    } else if (reader->tokens_field[0] && pm_json_is(text, '[') &&
               pm_json_is_number(pm_json_first(text))) {
        pm_record_read_tokens(reader, text, reader->text_field);
    } else if (read_as_log(reader, fields)) {
        return;
    } else if (!reader->log.has_speaker && pm_json_is_missing(text) &&
               pm_record_has_tokens(tokens, false)) {
        pm_record_read_json_tokens(reader, tokens);
    } else {
        report_nothing_to_score(reader, fields.object, text);
    }
}

static void read_object(pm_record_reader *reader, pm_slice object, pm_slice bytes)
{
    enum { TEXT, TOKENS, ID, GROUP, N_PATHS };
    const char *group_field = reader->group_field ? reader->group_field : "";
    const pm_slice paths[N_PATHS] = {[TEXT] = pm_slice_of(reader->text_field),
                                     [TOKENS] = pm_slice_of(reader->tokens_field),
                                     [ID] = pm_slice_of(reader->id_field),
                                     [GROUP] = pm_slice_of(group_field)};
    pm_slice values[N_PATHS] = {0};
    pm_members members;
    pm_members_start(&members);
    pm_json_cursor cursor = pm_json_enter(object);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);) {
        pm_json_match(&cursor, key, value, paths, values, N_PATHS);
        pm_members_add(&members, PM_SHAPE_RECORD, key, value);
    }
    if (!check_json(reader, cursor, bytes))
        return;
    pm_members_settle(&members);
    set_json_id(reader, values[ID]);
    set_json_group(reader, values[GROUP]);
    read_fields(reader, (record_fields){object, values[TEXT], values[TOKENS], &members});
}

void pm_record_read_json(pm_record_reader *reader, pm_slice json)
{
    const pm_slice content = pm_slice_trim(json);
    if (pm_json_is(content, '{')) {
        read_object(reader, content, json);
        return;
    }
    pm_json_cursor cursor = pm_json_start(content);
    const pm_slice value = pm_json_value(&cursor);
    if (!check_json(reader, cursor, json))
        return;
    const bool is_array = pm_json_is(value, '[');
    if (pm_json_is(value, '"'))
        read_own_text(reader, value);
    else if (is_array && !memchr(value.data, '"', value.size) && reader->tokens_field[0])
        pm_record_read_tokens(reader, value, reader->tokens_field);
    else if (!read_log(reader, value, "", NULL))
        pm_record_refuse(reader, "the record is not an object, a text, token ids or a chat");
}

void pm_record_read_stream(pm_record_reader *reader, pm_slice packed)
{
    set_json_group(reader, pm_reply_stream_unpack(packed, &reader->log));
    set_json_id(reader, reader->log.slots[PM_SLOT_ID]);
    if (!reader->log.failed)
        pm_record_read_first_reply(reader);
}

bool pm_record_is_message(pm_slice json, const char *text_field, const char *tokens_field)
{
    if (!pm_json_is(json, '{'))
        return false;
    pm_members members;
    pm_members_gather(&members, PM_SHAPE_MESSAGE, json, (pm_slice){0});
    const bool has_speaker =
        pm_json_get(json, "role").data ||
        pm_speaker_of_role(members.slots[PM_SLOT_SPEAKER]) != PM_SPEAKER_UNKNOWN;
    return has_speaker && (members.count > 0 || pm_json_get(json, "content").data) &&
           !pm_json_get(json, text_field).data && !pm_json_get(json, tokens_field).data;
}

bool pm_record_ran_out_of_memory(const pm_record_reader *reader)
{
    return reader->id.failed || reader->group.failed || reader->text.failed ||
           reader->tokens.failed || reader->message.failed || reader->scratch.failed ||
           reader->log.failed;
}

static void report_no_group(pm_record_reader *reader)
{
    if (reader->group_fault)
        pm_record_refuse(reader, "the record is in no group, as its \"%.100s\" %s",
                         reader->group_field, reader->group_fault);
    else
        pm_record_refuse(reader, "the record has no \"%.100s\" field, which --group-by names",
                         reader->group_field);
}

const pm_record *pm_record_finish(pm_record_reader *reader)
{
    if (reader->group_field && !reader->record.group.data && !reader->record.problem)
        report_no_group(reader);
    if (pm_record_ran_out_of_memory(reader))
        pm_record_refuse(reader, "out of memory while reading the record");
    return &reader->record;
}
