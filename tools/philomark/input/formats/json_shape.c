#include "input/formats/json_shape.h"

enum { LINES_TO_SAMPLE = 16 };

pm_slice pm_json_take_line(pm_slice *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    const pm_slice line = end ? pm_slice_between(text->data, end) : *text;
    *text = pm_slice_trim_start(pm_slice_after(*text, line.size));
    return line;
}

bool pm_json_is_one_value(pm_slice text, bool may_be_cut)
{
    pm_json_cursor cursor = pm_json_start(pm_slice_trim(text));
    return (pm_json_value(&cursor).data || may_be_cut) && cursor.at == cursor.end;
}

/* What follows the opening bracket. */
static pm_slice inside(pm_slice container)
{
    return pm_slice_trim_start(pm_slice_after(container, 1));
}

/* Single quotes count too, so that each printed Python dict gets an error of its own. */
static bool opens_object(pm_slice text)
{
    return pm_json_is(text, '{') &&
           (pm_json_is(inside(text), '"') || pm_json_is(inside(text), '\''));
}

bool pm_json_opens_objects(pm_slice text)
{
    return opens_object(pm_json_is(text, '[') ? inside(text) : text);
}

bool pm_json_most_lines_open_objects(pm_slice text)
{
    size_t n_lines = 0, n_objects = 0;
    for (; n_lines < LINES_TO_SAMPLE && text.size > 0; n_lines++)
        n_objects += opens_object(pm_json_take_line(&text));
    return n_objects > 0 && 2 * n_objects >= n_lines;
}

pm_json_array_kind pm_json_classify_array(pm_slice array, const pm_corpus_options *options)
{
    const pm_slice elements = inside(array);
    if (elements.size > 0 && elements.data[0] != '{')
        return pm_is_digit(elements.data[0]) || pm_slice_starts(elements, "-100")
                   ? PM_ARRAY_OF_IDS
                   : PM_ARRAY_OF_RECORDS;
    pm_json_cursor cursor = pm_json_start(elements);
    const pm_slice first = pm_json_value(&cursor);
    if (!first.data)
        return cursor.at == cursor.end ? PM_ARRAY_CUT_SHORT : PM_ARRAY_OF_RECORDS;
    const bool is_message = pm_record_is_message(first, options->text_field, options->tokens_field);
    return is_message ? PM_ARRAY_OF_MESSAGES : PM_ARRAY_OF_RECORDS;
}

size_t pm_json_first_record_size(pm_slice bytes, const pm_corpus_options *options)
{
    const pm_slice text = pm_slice_trim_start(bytes);
    if (!pm_json_is(text, '{') && !pm_json_is(text, '[') && !pm_json_is(text, '"'))
        return 0;
    const bool is_list =
        pm_json_is(text, '[') && pm_json_classify_array(text, options) == PM_ARRAY_OF_RECORDS;
    pm_json_cursor cursor = pm_json_start(is_list ? inside(text) : text);
    const bool is_sound = pm_json_value(&cursor).data || cursor.at == cursor.end;
    return is_sound ? (size_t)(cursor.at - bytes.data) : 0;
}

bool pm_json_first_line_is_record(const pm_file_start *start)
{
    pm_slice text = pm_slice_trim_start(start->bytes);
    const pm_slice line = pm_json_take_line(&text);
    const bool opens_record =
        pm_json_is(line, '[') ? pm_json_classify_array(line, start->options) != PM_ARRAY_OF_RECORDS
                              : opens_object(line);
    return opens_record && pm_slice_end(line) < pm_slice_end(start->bytes) &&
           pm_json_is_one_value(line, false);
}

void pm_json_parse_record(pm_record_reader *reader, pm_parse_input input)
{
    pm_record_read_json(reader, input.bytes);
}
