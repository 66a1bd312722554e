/* JSON in any layout: arrays of records, and records that span lines or share one. */
#include "base/error.h"
#include "input/formats/json_shape.h"

#include <inttypes.h>

/* Where either format would do, JSON Lines is safer, as a broken line cannot spoil the next. */
static bool needs_more_than_lines(const pm_file_start *start)
{
    const pm_slice text = pm_slice_trim_start(start->bytes);
    const bool is_array = pm_json_is(text, '['), has_objects = pm_json_opens_objects(text);
    if (!is_array && !has_objects)
        return false;
    const bool is_list =
        is_array && pm_json_classify_array(text, start->options) == PM_ARRAY_OF_RECORDS;
    if (is_list && has_objects)
        return true;

    pm_slice below = text;
    const pm_slice line = pm_json_take_line(&below);
    pm_json_cursor cursor = pm_json_start(text);
    const pm_slice value = pm_json_value(&cursor);
    if (!value.data) /* It is cut short, or it is broken and indented. */
        return (cursor.at == cursor.end || (has_objects && pm_slice_trim(line).size == 1)) &&
               !pm_json_most_lines_open_objects(text);
    const pm_slice rest = pm_slice_trim_start(pm_slice_after(text, value.size));
    if (rest.size == 0 && (is_list || start->named == &pm_json_format))
        return true;
    const bool next_is_record = pm_json_is(rest, text.data[0]) || pm_json_is(rest, ',');
    return (has_objects || rest.size == 0 || next_is_record) &&
           (value.size > line.size || (next_is_record && has_objects && rest.data < below.data));
}

static pm_likeness recognize(const pm_file_start *start)
{
    return needs_more_than_lines(start) ? PM_OPENS_ALIKE : PM_UNLIKE;
}

static bool is_in_array(const pm_file_state *file)
{
    return file->unclosed != NULL;
}

static pm_extent split_value(pm_file_state *file, pm_slice input)
{
    pm_json_cursor cursor = pm_json_start(input);
    const pm_slice value = pm_json_value(&cursor);
    const pm_slice sound = pm_slice_between(input.data, cursor.at);
    const bool may_go_on = cursor.at == cursor.end && (cursor.fault || pm_json_is_number(value));
    const bool may_be_mark = input.size < 3 && pm_bytes(input)[0] >= 0x80;
    if ((may_go_on || may_be_mark) && !file->sees_all)
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    if (cursor.fault)
        pm_explain(&file->problem, "invalid JSON on line %" PRIu64 ": %s",
                   file->line + pm_slice_count(sound, file->line_end), cursor.fault);
    return (pm_extent){cursor.fault ? PM_EXTENT_BROKEN : PM_EXTENT_RECORD, sound.size};
}

/* An array at the top holds records, unless it is one record itself. */
static pm_extent split_array(pm_file_state *file, pm_slice input)
{
    const pm_json_array_kind kind = pm_json_classify_array(input, file->options);
    if (kind == PM_ARRAY_CUT_SHORT && !file->ended && input.size <= file->options->max_record_bytes)
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    file->arrays_are_chats |= kind == PM_ARRAY_OF_MESSAGES;
    if (file->arrays_are_chats || kind == PM_ARRAY_OF_IDS)
        return split_value(file, input);
    file->unclosed = "the file is truncated: its JSON array is never closed";
    return (pm_extent){PM_EXTENT_FILLER, 1};
}

static pm_extent split(pm_file_state *file, pm_slice input)
{
    const size_t padding = input.size - pm_slice_trim_start(input).size;
    const char first = input.data[0];
    if (padding > 0 || first == ',')
        return (pm_extent){PM_EXTENT_FILLER, PM_MAX(padding, 1)};
    if (first == ']' && is_in_array(file)) {
        file->unclosed = NULL;
        return (pm_extent){PM_EXTENT_FILLER, 1};
    }
    return first == '[' && !is_in_array(file) ? split_array(file, input) : split_value(file, input);
}

/* A broken value may lack a quote or a bracket. It then ends where the next object starts. */
static bool ends_value(const pm_file_state *file, pm_skip_state *skip, char c)
{
    const char last = skip->last;
    const bool parts_objects = skip->second_last == '}' && last == ',' && c == '{';
    if (!pm_is_space(c)) {
        skip->second_last = last;
        skip->last = c;
    }
    if (skip->in_string) {
        skip->in_string = c != '\n' && (skip->escaped || c != '"');
        skip->escaped = !skip->escaped && c == '\\';
        return skip->is_broken && parts_objects;
    }
    const bool parts_values = is_in_array(file) && (c == ',' || c == ']');
    if (last && skip->depth == 0 && (parts_values || c == '{' || c == '\n'))
        return true;
    if (c == '{' && skip->depth == 1 && skip->opener == '{' && last != ':')
        return true;
    skip->in_string = c == '"';
    skip->escaped = false;
    skip->depth += c == '{' || c == '[';
    skip->depth -= (c == '}' || c == ']') && skip->depth > 0;
    return false;
}

const pm_format pm_json_format = {.name = "json",
                                  .suffixes = {".json"},
                                  .may_hold_chunks = true,
                                  .recognize = recognize,
                                  .sibling = &pm_jsonl_format,
                                  .split = split,
                                  .ends_record = ends_value,
                                  .parse = pm_json_parse_record};
