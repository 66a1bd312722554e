#include "input/record.h"

#include "base/digits.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_NAMES_LISTED = 8, MAX_NAME_BYTES = 40 };

void pm_record_reader_free(pm_record_reader *reader)
{
    pm_buffer_free(&reader->id);
    pm_buffer_free(&reader->text);
    pm_buffer_free(&reader->tokens);
}

void pm_record_start(pm_record_reader *reader, const char *source, uint64_t number, uint64_t line)
{
    pm_buffer_clear(&reader->id);
    pm_buffer_clear(&reader->text);
    pm_buffer_clear(&reader->tokens);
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

/* Reads an id, as 7 or, as data frames write it, 7.0. Returns where it ends, or NULL. */
static const char *read_token(const char *at, const char *end, int32_t *token)
{
    const uint64_t word = pm_digits_load(at, end);
    const unsigned count = pm_digits_count(word);
    if (count == 0)
        return NULL;
    uint64_t value = pm_digits_value(word, count);
    for (at += count; at < end && pm_is_digit(*at) && value <= INT32_MAX; at++)
        value = value * 10 + (uint64_t)(*at - '0');
    if (value > INT32_MAX)
        return NULL;
    if (at < end && *at == '.')
        for (at++; at < end && *at == '0';)
            at++;
    *token = (int32_t)value;
    return at == end || *at == ',' || pm_is_space(*at) ? at : NULL;
}

/* Takes ids parted by commas or spaces, in brackets or not. */
static void set_tokens(pm_record_reader *reader, pm_slice list, const char *field)
{
    list = pm_slice_trim(list);
    if (list.size >= 2 && list.data[0] == '[' && pm_slice_end(list)[-1] == ']')
        list = pm_slice_trim((pm_slice){list.data + 1, list.size - 2});
    int32_t *tokens =
        (int32_t *)pm_buffer_reserve(&reader->tokens, (list.size / 2 + 1) * sizeof *tokens);
    if (!tokens)
        return;
    size_t count = 0;
    for (const char *at = list.data, *end = pm_slice_end(list); at < end; count++) {
        at = read_token(at, end, &tokens[count]);
        if (!at) {
            pm_record_refuse(reader,
                             "item %zu of \"%s\" is not a token id, a whole number from 0 to %d",
                             count + 1, field, INT32_MAX);
            return;
        }
        for (bool had_comma = false; at < end && (pm_is_space(*at) || (*at == ',' && !had_comma));)
            had_comma |= *at++ == ',';
    }
    reader->record.tokens = tokens;
    reader->record.n_tokens = count;
}

/* Beside a text, `[]`, null and NaN say that the ids were not kept. A blank always does. */
static bool holds_ids(pm_slice list, bool has_text)
{
    if (!list.data)
        return false;
    list = pm_slice_trim(list);
    const bool is_empty_list =
        pm_json_is(list, '[') && pm_json_is(pm_slice_trim_start(pm_slice_after(list, 1)), ']');
    return list.size > 0 && !(has_text && (is_empty_list || pm_json_is_missing(list)));
}

bool pm_record_read_tokens_cell(pm_record_reader *reader, pm_slice cell, bool has_text)
{
    if (!holds_ids(cell, has_text))
        return false;
    reader->record.chosen_field = has_text ? reader->tokens_field : NULL;
    set_tokens(reader, cell, reader->tokens_field);
    return true;
}

/* A string gives its contents, a number itself, and anything else its JSON as a string. */
static void set_json_id(pm_record_reader *reader, pm_slice value)
{
    if (pm_json_is_missing(value))
        return;
    const bool is_string = pm_json_is(value, '"') && !pm_json_unquote(value, &reader->id);
    reader->record.id = is_string ? pm_buffer_slice(&reader->id) : value;
    reader->record.id_is_number = pm_json_is_number(value);
}

/* `content` is a string, or an array of parts whose strings are joined. */
static void set_json_text(pm_record_reader *reader, pm_slice content)
{
    const char *fault = NULL;
    if (pm_json_is(content, '[')) {
        pm_json_cursor cursor = pm_json_enter(content);
        for (pm_slice key, part; !fault && pm_json_member(&cursor, &key, &part);) {
            const pm_slice string = pm_chat_part_text(part);
            fault = string.data ? pm_json_unquote(string, &reader->text) : NULL;
        }
    } else if (memchr(content.data, '\\', content.size)) {
        fault = pm_json_unquote(content, &reader->text);
    } else {
        pm_record_read_text(reader, (pm_slice){content.data + 1, content.size - 2});
        return;
    }
    if (fault)
        pm_record_refuse(reader, "at byte %zu the text has %s", reader->text.size, fault);
    else
        pm_record_read_text(reader, pm_buffer_slice(&reader->text));
}

static void set_json_tokens(pm_record_reader *reader, pm_slice value)
{
    if (pm_json_is(value, '['))
        set_tokens(reader, value, reader->tokens_field);
    else if (pm_json_is(value, '"') && !pm_json_unquote(value, &reader->text))
        set_tokens(reader, pm_buffer_slice(&reader->text), reader->tokens_field);
    else
        pm_record_refuse(reader, "\"%s\" is not an array of token ids", reader->tokens_field);
}

static bool prefers_tokens(pm_slice value, bool has_text)
{
    const pm_slice list = pm_json_is(value, '"') ? pm_slice_part(value, 1, value.size - 1) : value;
    return !pm_json_is_missing(value) && holds_ids(list, has_text);
}

static bool read_next_reply(pm_record_reader *reader)
{
    pm_reply reply;
    if (!pm_chat_next(&reader->chat, reader->tokens_field, &reply, reader->message,
                      sizeof reader->message))
        return false;
    pm_record *record = &reader->record;
    pm_buffer_clear(&reader->text);
    pm_buffer_clear(&reader->tokens);
    *record = (pm_record){.source = record->source,
                          .number = record->number,
                          .line = record->line,
                          .part = record->part,
                          .id = record->id,
                          .id_is_number = record->id_is_number,
                          .message = reader->message,
                          .chosen_field = *reader->chat.prefix ? NULL : reply.list_name};
    if (!reply.content.data || prefers_tokens(reply.tokens, true))
        set_json_tokens(reader, reply.tokens);
    else if (pm_json_is(reply.content, '"') || pm_json_is(reply.content, '['))
        set_json_text(reader, reply.content);
    else
        pm_record_refuse(reader, "the content of the message is not text");
    return true;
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

/* The text field may lead to a chat, as `request.messages` or `response.body` do. */
static void read_chat(pm_record_reader *reader, pm_slice object, pm_slice text,
                      const pm_slice *lists)
{
    pm_chat *chat = &reader->chat;
    const bool is_nested = !pm_json_is_missing(text);
    *chat = (pm_chat){.prefix = is_nested ? reader->text_field : "", .bare_list = text};
    bool has_list = false;
    for (size_t i = 0; i < PM_CHAT_LISTS; i++) {
        chat->lists[i] = is_nested ? pm_json_get(text, pm_chat_list_names[i]) : lists[i];
        has_list |= pm_json_is(chat->lists[i], '[');
    }
    if (read_next_reply(reader))
        return;
    if (has_list)
        pm_record_refuse(reader, "the chat has no text from the assistant");
    else if (text.data)
        pm_record_refuse(reader, "\"%s\" is %s", reader->text_field,
                         is_nested ? "neither a string nor a chat with text from the assistant"
                                   : "null");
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

static void read_object(pm_record_reader *reader, pm_slice object, pm_slice bytes)
{
    enum { TEXT, TOKENS, ID, LISTS, N_PATHS = LISTS + PM_CHAT_LISTS };
    pm_slice values[N_PATHS];
    pm_slice paths[N_PATHS] = {[TEXT] = pm_slice_of(reader->text_field),
                               [TOKENS] = pm_slice_of(reader->tokens_field),
                               [ID] = pm_slice_of(reader->id_field)};
    for (size_t i = 0; i < PM_CHAT_LISTS; i++)
        paths[LISTS + i] = pm_slice_of(pm_chat_list_names[i]);
    const pm_json_cursor cursor = pm_json_pick(object, paths, values, N_PATHS);
    if (!check_json(reader, cursor, bytes))
        return;

    set_json_id(reader, values[ID]);
    bool has_text = !pm_json_is_missing(values[TEXT]);
    for (size_t i = LISTS; i < N_PATHS; i++)
        has_text |= pm_json_is(values[i], '[');
    if (prefers_tokens(values[TOKENS], has_text)) {
        reader->record.chosen_field = has_text ? reader->tokens_field : NULL;
        set_json_tokens(reader, values[TOKENS]);
    } else if (pm_json_is(values[TEXT], '"')) {
        set_json_text(reader, values[TEXT]);
    } else if (reader->tokens_field[0] && pm_json_is(values[TEXT], '[') &&
               pm_json_is_number(pm_json_first(values[TEXT]))) {
        set_tokens(reader, values[TEXT], reader->text_field);
    } else {
        read_chat(reader, object, values[TEXT], values + LISTS);
    }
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
    reader->chat = (pm_chat){.prefix = "", .bare_list = value};
    if (pm_json_is(value, '"'))
        set_json_text(reader, value);
    else if (is_array && !memchr(value.data, '"', value.size) && reader->tokens_field[0])
        set_tokens(reader, value, reader->tokens_field);
    else if (!read_next_reply(reader))
        pm_record_refuse(reader, "the record is not an object, a text, token ids or a chat");
}

bool pm_record_is_message(pm_slice json, const char *text_field, const char *tokens_field)
{
    return pm_json_get(json, "role").data &&
           (pm_json_get(json, "content").data || pm_json_get(json, "parts").data) &&
           !pm_json_get(json, text_field).data && !pm_json_get(json, tokens_field).data;
}

bool pm_record_next_reply(pm_record_reader *reader)
{
    return reader->record.message && read_next_reply(reader);
}

bool pm_record_ran_out_of_memory(const pm_record_reader *reader)
{
    return reader->id.failed || reader->text.failed || reader->tokens.failed;
}

const pm_record *pm_record_finish(pm_record_reader *reader)
{
    if (pm_record_ran_out_of_memory(reader))
        pm_record_refuse(reader, "out of memory while reading the record");
    return &reader->record;
}
