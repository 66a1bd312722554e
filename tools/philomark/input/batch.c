/* Parsing the pieces of a batch into records. A problem never quotes a record's contents. */
#include "input/batch.h"

#include "base/digits.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_NAMES_LISTED = 8, MAX_NAME_BYTES = 40 };

__attribute__((format(printf, 2, 3))) static void set_problem(pm_batch *batch, const char *format,
                                                              ...)
{
    char *message = batch->problem.message;
    const size_t size = sizeof batch->problem.message;
    const size_t used = (size_t)snprintf(message, size, "line %" PRIu64 ": ", batch->record.line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, size - used, format, arguments);
    va_end(arguments);
    batch->record.problem = message;
}

static void set_text(pm_batch *batch, pm_slice text)
{
    const size_t valid = pm_utf8_valid_prefix(text);
    if (valid == text.size)
        batch->record.text = text;
    else
        set_problem(batch,
                    "the text is not valid UTF-8 at byte %zu; if the file has another encoding, "
                    "name it, as in --encoding windows-1252",
                    valid);
}

/* For text outside JSON, where the line ends are those of the system that saved the file. */
static void set_plain_text(pm_batch *batch, pm_cell cell)
{
    const pm_slice raw = cell.contents;
    const bool has_cr = !batch->options->keep_crlf && memchr(raw.data, '\r', raw.size);
    if (!has_cr && !cell.quoted) {
        set_text(batch, raw);
        return;
    }
    pm_buffer *text = &batch->text;
    pm_csv_unquote(cell, text);
    if (has_cr) {
        size_t size = 0;
        for (size_t i = 0; i < text->size; i++)
            if (text->data[i] != '\r' || i + 1 == text->size || text->data[i + 1] != '\n')
                text->data[size++] = text->data[i];
        text->size = size;
    }
    set_text(batch, pm_buffer_slice(text));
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
static void set_tokens(pm_batch *batch, pm_slice list)
{
    list = pm_slice_trim(list);
    if (list.size >= 2 && list.data[0] == '[' && pm_slice_end(list)[-1] == ']')
        list = pm_slice_trim((pm_slice){list.data + 1, list.size - 2});
    int32_t *tokens =
        (int32_t *)pm_buffer_reserve(&batch->tokens, (list.size / 2 + 1) * sizeof *tokens);
    if (!tokens)
        return;
    size_t count = 0;
    for (const char *at = list.data, *end = pm_slice_end(list); at < end; count++) {
        at = read_token(at, end, &tokens[count]);
        if (!at) {
            set_problem(batch, "item %zu of \"%s\" is not a token id, a whole number from 0 to %d",
                        count + 1, batch->options->tokens_field, INT32_MAX);
            return;
        }
        for (bool had_comma = false; at < end && (pm_is_space(*at) || (*at == ',' && !had_comma));)
            had_comma |= *at++ == ',';
    }
    batch->record.tokens = tokens;
    batch->record.n_tokens = count;
}

/* Beside a text, `[]` says that the ids were not kept. */
static bool is_empty_list(pm_slice value)
{
    return pm_json_is(value, '[') && pm_json_is(pm_slice_trim_start(pm_slice_after(value, 1)), ']');
}

static void read_row(pm_batch *batch, const pm_table *table, pm_slice bytes)
{
    const pm_row row = pm_csv_row(table, bytes, true);
    const pm_cell text = row.field[PM_FIELD_TEXT], tokens = row.field[PM_FIELD_TOKENS];
    if (row.field[PM_FIELD_ID].contents.data && !row.fault) {
        pm_csv_unquote(row.field[PM_FIELD_ID], &batch->id);
        const pm_slice id = pm_slice_trim(pm_buffer_slice(&batch->id));
        batch->record.id = id.size > 0 ? id : (pm_slice){0};
    }
    const pm_slice ids = tokens.contents.data ? pm_slice_trim(tokens.contents) : (pm_slice){0};
    const bool has_ids =
        ids.size > 0 && !(text.contents.data && (pm_json_is_missing(ids) || is_empty_list(ids)));

    if (row.fault)
        set_problem(batch, "%s", row.fault);
    else if (row.n_filled > table->n_columns)
        set_problem(batch,
                    "the row has %zu cells but the header has %zu; a text that holds the "
                    "delimiter needs double quotes",
                    row.n_filled, table->n_columns);
    else if (has_ids)
        set_tokens(batch, ids);
    else if (text.contents.data)
        set_plain_text(batch, text);
    else if (tokens.contents.data)
        set_problem(batch, "the \"%s\" cell is empty", batch->options->tokens_field);
    else
        set_problem(batch, "the row ends after %zu of the header's %zu cells", row.n_cells,
                    table->n_columns);
}

/* A string gives its contents, a number itself, and anything else its JSON as a string. */
static void set_json_id(pm_batch *batch, pm_slice value)
{
    if (pm_json_is_missing(value))
        return;
    const bool is_string = pm_json_is(value, '"') && !pm_json_unquote(value, &batch->id);
    batch->record.id = is_string ? pm_buffer_slice(&batch->id) : value;
    batch->record.id_is_number = pm_json_is_number(value);
}

/* `content` is a string, or an array of parts whose strings are joined. */
static void set_json_text(pm_batch *batch, pm_slice content)
{
    const char *fault = NULL;
    if (pm_json_is(content, '[')) {
        pm_json_cursor cursor = pm_json_enter(content);
        for (pm_slice key, part; !fault && pm_json_member(&cursor, &key, &part);) {
            const pm_slice string = pm_chat_part_text(part);
            fault = string.data ? pm_json_unquote(string, &batch->text) : NULL;
        }
    } else if (memchr(content.data, '\\', content.size)) {
        fault = pm_json_unquote(content, &batch->text);
    } else {
        set_text(batch, (pm_slice){content.data + 1, content.size - 2});
        return;
    }
    if (fault)
        set_problem(batch, "at byte %zu the text has %s", batch->text.size, fault);
    else
        set_text(batch, pm_buffer_slice(&batch->text));
}

static void set_json_tokens(pm_batch *batch, pm_slice value)
{
    if (pm_json_is(value, '['))
        set_tokens(batch, value);
    else if (pm_json_is(value, '"') && !pm_json_unquote(value, &batch->text))
        set_tokens(batch, pm_buffer_slice(&batch->text));
    else
        set_problem(batch, "\"%s\" is not an array of token ids", batch->options->tokens_field);
}

static bool prefers_tokens(pm_slice value, bool has_text)
{
    return !pm_json_is_missing(value) && !pm_slice_equal(value, pm_slice_of("\"\"")) &&
           !(has_text && is_empty_list(value));
}

static bool read_next_reply(pm_batch *batch)
{
    pm_reply reply;
    if (!pm_chat_next(&batch->chat, batch->options->tokens_field, &reply, batch->message,
                      sizeof batch->message))
        return false;
    batch->record.message = batch->message;
    if (!reply.content.data || prefers_tokens(reply.tokens, true))
        set_json_tokens(batch, reply.tokens);
    else if (pm_json_is(reply.content, '"') || pm_json_is(reply.content, '['))
        set_json_text(batch, reply.content);
    else
        set_problem(batch, "the content of the message is not text");
    return true;
}

/* Whether this is a wrapper, such as {"data": [{"text": ...}]}. */
static bool holds_records(pm_slice object, const pm_corpus_options *options)
{
    pm_json_cursor cursor = pm_json_enter(object);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);)
        if (pm_json_get(pm_json_get(value, "0"), options->text_field).data)
            return true;
    return false;
}

/* Names the fields that the record does have, as one of them is likely the one meant. */
static void report_no_field(pm_batch *batch, pm_slice object)
{
    const pm_corpus_options *options = batch->options;
    pm_buffer *words = &batch->text;
    pm_buffer_printf(words, "the record has no \"%s\"", options->text_field);
    if (options->tokens_field[0])
        pm_buffer_printf(words, " or \"%s\"", options->tokens_field);
    pm_buffer_puts(words, " field");
    pm_json_cursor cursor = pm_json_enter(object);
    for (pm_slice key, value;
         cursor.count < MAX_NAMES_LISTED && pm_json_member(&cursor, &key, &value);)
        pm_buffer_printf(words, "%s%.*s",
                         cursor.count == 1 ? "; --text-field can name one of " : ", ",
                         key.size < MAX_NAME_BYTES ? (int)key.size : MAX_NAME_BYTES, key.data);
    if (holds_records(object, options))
        pm_buffer_puts(words, "; one holds a list of records, which must be unwrapped first");
    set_problem(batch, "%.*s", (int)words->size, pm_buffer_slice(words).data);
}

/* The text field may lead to a chat, as `request.messages` or `response.body` do. */
static void read_chat(pm_batch *batch, pm_slice object, pm_slice text, const pm_slice *lists)
{
    pm_chat *chat = &batch->chat;
    const bool is_nested = !pm_json_is_missing(text);
    *chat = (pm_chat){.prefix = is_nested ? batch->options->text_field : "", .bare_list = text};
    bool has_list = false;
    for (size_t i = 0; i < PM_CHAT_LISTS; i++) {
        chat->lists[i] = is_nested ? pm_json_get(text, pm_chat_list_names[i]) : lists[i];
        has_list |= pm_json_is(chat->lists[i], '[');
    }
    if (read_next_reply(batch))
        return;
    if (has_list)
        set_problem(batch, "the chat has no text from the assistant");
    else if (text.data)
        set_problem(batch, "\"%s\" is %s", batch->options->text_field,
                    is_nested ? "neither a string nor a chat with text from the assistant"
                              : "null");
    else
        report_no_field(batch, object);
}

/* What follows a value on its line must be blank. Returns whether the value is sound. */
static bool check_json(pm_batch *batch, pm_json_cursor cursor, pm_slice bytes)
{
    if (!cursor.fault && pm_slice_trim_start(pm_slice_between(cursor.at, cursor.end)).size > 0)
        cursor.fault = "more follows the record on its line";
    if (cursor.fault)
        set_problem(batch, "invalid JSON at column %zu: %s", (size_t)(cursor.at - bytes.data) + 1,
                    cursor.fault);
    return !cursor.fault;
}

static void read_object(pm_batch *batch, pm_slice object, pm_slice bytes)
{
    enum { N_PATHS = PM_FIELD_COUNT + PM_CHAT_LISTS };
    const pm_corpus_options *options = batch->options;
    pm_slice values[N_PATHS];
    pm_slice paths[N_PATHS] = {[PM_FIELD_TEXT] = pm_slice_of(options->text_field),
                               [PM_FIELD_TOKENS] = pm_slice_of(options->tokens_field),
                               [PM_FIELD_ID] = pm_slice_of(options->id_field)};
    for (size_t i = 0; i < PM_CHAT_LISTS; i++)
        paths[PM_FIELD_COUNT + i] = pm_slice_of(pm_chat_list_names[i]);
    const pm_json_cursor cursor = pm_json_pick(object, paths, values, N_PATHS);
    if (!check_json(batch, cursor, bytes))
        return;

    set_json_id(batch, values[PM_FIELD_ID]);
    bool has_text = !pm_json_is_missing(values[PM_FIELD_TEXT]);
    for (size_t i = PM_FIELD_COUNT; i < N_PATHS; i++)
        has_text |= pm_json_is(values[i], '[');
    if (prefers_tokens(values[PM_FIELD_TOKENS], has_text))
        set_json_tokens(batch, values[PM_FIELD_TOKENS]);
    else if (pm_json_is(values[PM_FIELD_TEXT], '"'))
        set_json_text(batch, values[PM_FIELD_TEXT]);
    else
        read_chat(batch, object, values[PM_FIELD_TEXT], values + PM_FIELD_COUNT);
}

/* Besides an object, a record may be a bare text, bare ids or a bare list of messages. */
static void read_json(pm_batch *batch, pm_slice bytes)
{
    const pm_slice content = pm_slice_trim(bytes);
    if (pm_json_is(content, '{')) {
        read_object(batch, content, bytes);
        return;
    }
    pm_json_cursor cursor = pm_json_start(content);
    const pm_slice value = pm_json_value(&cursor);
    if (!check_json(batch, cursor, bytes))
        return;
    const bool is_array = pm_json_is(value, '[');
    batch->chat = (pm_chat){.prefix = "", .bare_list = value};
    if (pm_json_is(value, '"'))
        set_json_text(batch, value);
    else if (is_array && !memchr(value.data, '"', value.size) && batch->options->tokens_field[0])
        set_tokens(batch, value);
    else if (!read_next_reply(batch))
        set_problem(batch, "the record is not an object, a text, token ids or a chat");
}

static void read_piece(pm_batch *batch, const pm_piece *piece, pm_slice bytes)
{
    pm_buffer_clear(&batch->id);
    batch->record =
        (pm_record){.source = piece->source, .number = piece->number, .line = piece->line};
    switch (piece->format) {
    case PM_FORMAT_AUTO: set_problem(batch, "%.*s", (int)bytes.size, bytes.data); break;
    case PM_FORMAT_JSONL:
    case PM_FORMAT_JSON: read_json(batch, bytes); break;
    case PM_FORMAT_CSV:
    case PM_FORMAT_TSV: read_row(batch, &piece->table, bytes); break;
    case PM_FORMAT_LINES:
        bytes.size -= pm_slice_end(bytes)[-1] == '\r';
        set_text(batch, bytes);
        break;
    case PM_FORMAT_TEXT: set_plain_text(batch, (pm_cell){bytes, false}); break;
    }
}

const pm_record *pm_batch_next(pm_batch *batch)
{
    pm_record *record = &batch->record;
    pm_buffer_clear(&batch->text);
    pm_buffer_clear(&batch->tokens);
    record->problem = NULL;
    record->text = (pm_slice){0};
    record->tokens = NULL;
    record->n_tokens = 0;

    if (!record->message || !read_next_reply(batch)) {
        if (batch->next_piece == pm_batch_count(batch))
            return NULL;
        const pm_piece *piece = (const pm_piece *)batch->pieces.data + batch->next_piece++;
        read_piece(batch, piece,
                   (pm_slice){pm_batch_bytes(batch).data + batch->next_byte, piece->size});
        batch->next_byte += piece->size;
    }
    if (batch->id.failed || batch->text.failed || batch->tokens.failed)
        set_problem(batch, "out of memory while reading the record");
    return record;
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
    pm_buffer_free(&batch->id);
    pm_buffer_free(&batch->text);
    pm_buffer_free(&batch->tokens);
    free(batch);
}

void pm_batch_clear(pm_batch *batch)
{
    pm_buffer_clear(&batch->pieces);
    pm_buffer_clear(&batch->bytes);
    batch->next_piece = 0;
    batch->next_byte = 0;
    batch->record = (pm_record){0};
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
