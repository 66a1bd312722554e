#include "input/record_tokens.h"

#include "base/digits.h"

enum { PADDING_ID = -100 };

/* Prose has about four letters to a token. Ids for more than this many are not all there. */
enum { MAX_LETTERS_PER_TOKEN = 8, SPARE_LETTERS = 16 };

/* Reads an id, as 7 or, as data frames write it, 7.0. Returns where it ends, or NULL. */
static inline const char *read_token(const char *at, const char *end, int32_t *token)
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

/* Passes over what parts two ids. */
static inline const char *skip_gap(const char *at, const char *end)
{
    if (end - at > 2 && at[0] == ',' && pm_is_digit(at[1 + (at[1] == ' ')]))
        return at + 1 + (at[1] == ' ');
    for (bool had_comma = false; at < end && (pm_is_space(*at) || (*at == ',' && !had_comma));)
        had_comma |= *at++ == ',';
    return at;
}

/* Passes over the -100s with which trainers pad labels, and adds their number to `count`. */
static const char *skip_padding(const char *at, const char *end, size_t *count)
{
    for (; at < end && *at == '-'; ++*count) {
        int32_t token;
        const char *next = read_token(at + 1, end, &token);
        if (!next || token != -PADDING_ID)
            break;
        at = skip_gap(next, end);
    }
    return at;
}

void pm_record_read_tokens(pm_record_reader *reader, pm_slice list, const char *field)
{
    list = pm_slice_trim(list);
    if (list.size >= 2 && list.data[0] == '[' && pm_slice_end(list)[-1] == ']')
        list = pm_slice_trim((pm_slice){list.data + 1, list.size - 2});
    int32_t *tokens =
        (int32_t *)pm_buffer_reserve(&reader->tokens, (list.size / 2 + 1) * sizeof *tokens);
    if (!tokens)
        return;
    size_t count = 0, n_before = 0, n_after = 0;
    const char *end = pm_slice_end(list), *at = skip_padding(list.data, end, &n_before);
    for (const char *next; at < end && (next = read_token(at, end, &tokens[count])); count++)
        at = skip_gap(next, end);
    if (skip_padding(at, end, &n_after) < end) {
        pm_record_refuse(reader,
                         "item %zu of \"%s\" is not a token id, a whole number from 0 to %d%s",
                         n_before + count + 1, field, INT32_MAX,
                         n_after > 0 ? "; -100 is taken as padding only at either end" : "");
        return;
    }
    reader->record.tokens = tokens;
    reader->record.n_tokens = count;
    reader->record.n_padding = n_before;
}

void pm_record_read_json_tokens(pm_record_reader *reader, pm_slice value)
{
    pm_buffer_clear(&reader->scratch);
    if (pm_json_is(value, '['))
        pm_record_read_tokens(reader, value, reader->tokens_field);
    else if (pm_json_is(value, '"') && !pm_json_unquote(value, &reader->scratch))
        pm_record_read_tokens(reader, pm_buffer_slice(&reader->scratch), reader->tokens_field);
    else
        pm_record_refuse(reader, "\"%s\" is not an array of token ids", reader->tokens_field);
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

bool pm_record_has_tokens(pm_slice value, bool has_text)
{
    const pm_slice list = pm_json_is(value, '"') ? pm_slice_part(value, 1, value.size - 1) : value;
    return !pm_json_is_missing(value) && holds_ids(list, has_text);
}

/* Counts letters and digits of any script, but no spaces or punctuation: a token may hold many. */
static bool has_more_letters(pm_slice text, size_t limit)
{
    if (text.size <= limit)
        return false;
    limit += (sizeof "uXXXX" - 2) * pm_slice_count(text, '\\');
    size_t count = 0;
    for (size_t i = 0; text.size > limit && i < text.size; i++) {
        const uint8_t c = pm_bytes(text)[i];
        count += c >= 0xC0 || pm_is_digit((char)c) || ((c | 32) >= 'a' && (c | 32) <= 'z');
    }
    return count > limit;
}

bool pm_record_drop_partial_tokens(pm_record_reader *reader, pm_slice text)
{
    pm_record *record = &reader->record;
    const size_t n_tokens = record->n_padding + record->n_tokens;
    const bool gives_way =
        reader->prefers_text
            ? text.size > 0 && !pm_slice_is(text, "\"\"")
            : has_more_letters(text, MAX_LETTERS_PER_TOKEN * n_tokens + SPARE_LETTERS);
    if (record->problem || !gives_way)
        return false;
    record->tokens = NULL;
    record->n_tokens = record->n_padding = 0;
    record->chosen_field = reader->prefers_text ? NULL : reader->tokens_field;
    record->chosen_how = "but it has too few ids for the text beside it, so the text is scored";
    return true;
}

void pm_record_note_tokens(pm_record_reader *reader)
{
    reader->record.chosen_field = reader->tokens_field;
    reader->record.chosen_how = "not the text beside it; --tokens-field '' overrides that";
}

bool pm_record_read_tokens_cell(pm_record_reader *reader, pm_slice cell, pm_slice text)
{
    if (!holds_ids(cell, text.data))
        return false;
    if (text.data)
        pm_record_note_tokens(reader);
    pm_record_read_tokens(reader, cell, reader->tokens_field);
    return !pm_record_drop_partial_tokens(reader, text);
}
