/* JSON Lines: one record to a line. */
#include "input/formats/json_shape.h"

/* Whether each line is a JSON string, as `jq .text` prints. A single one may be a quotation. */
static bool lines_are_strings(pm_slice text)
{
    size_t n_lines = 0;
    for (; text.size > 0; n_lines++) {
        const pm_slice line = pm_json_take_line(&text);
        if (!pm_json_is(line, '"') || !pm_json_is_one_value(line, text.size == 0))
            return false;
    }
    return n_lines > 1;
}

/* It may be cut short, or broken inside, but no prose follows it. */
static bool is_like_record(pm_slice line, bool is_last)
{
    line = pm_slice_trim(line);
    if (!pm_json_opens_objects(line))
        return is_last && pm_json_is(line, '{') && pm_json_is_one_value(line, true);
    pm_json_cursor cursor = pm_json_start(line);
    if (!pm_json_value(&cursor).data)
        return cursor.at == cursor.end || strchr("}],", pm_slice_end(line)[-1]);
    const pm_slice rest = pm_slice_trim(pm_slice_between(cursor.at, cursor.end));
    return rest.size == 0 || pm_slice_is(rest, ",") || pm_json_opens_objects(rest);
}

/* Whether every line is like a record, and some line has something to score. */
static bool lines_are_records(pm_slice text, const pm_file_start *start)
{
    pm_record_reader reader = {.text_field = start->options->text_field,
                               .tokens_field = start->options->tokens_field,
                               .id_field = ""};
    bool all_alike = true, has_record = false;
    while (text.size > 0 && all_alike) {
        const pm_slice line = pm_json_take_line(&text);
        all_alike = is_like_record(line, text.size == 0);
        if (all_alike && !has_record) {
            pm_record_start(&reader, "", 0, 0);
            pm_record_read_json(&reader, line);
            has_record = !pm_record_finish(&reader)->problem || pm_log_is_chunk(&reader.log);
        }
    }
    pm_record_reader_free(&reader);
    return all_alike && has_record;
}

static pm_likeness recognize(const pm_file_start *start)
{
    const pm_slice text = pm_slice_trim_start(start->bytes);
    pm_slice rest = text;
    if (pm_json_format.recognize(start) != PM_UNLIKE)
        return PM_UNLIKE;
    if (lines_are_records(text, start))
        return PM_ALL_RECORDS;
    const bool opens_alike =
        pm_json_opens_objects(text) || pm_json_most_lines_open_objects(text) ||
        lines_are_strings(text) ||
        (pm_json_is(text, '[') && pm_json_is_one_value(pm_json_take_line(&rest), false));
    return opens_alike ? PM_OPENS_ALIKE : PM_UNLIKE;
}

/* Events may stand among the lines. A whole object before the cut in an archive needs no end. */
pm_extent pm_jsonl_split(pm_file_state *file, pm_slice input)
{
    const pm_extent line = pm_split_line(file, input);
    if (line.kind == PM_EXTENT_RECORD && input.data[0] != '{')
        return pm_sse_measure(file, input, line);
    const bool is_whole = line.kind == PM_EXTENT_UNKNOWN && file->ended &&
                          pm_json_is(pm_slice_trim_start(input), '{') &&
                          pm_json_is_one_value(input, false);
    return is_whole ? (pm_extent){PM_EXTENT_RECORD, input.size} : line;
}

const pm_format pm_jsonl_format = {.name = "jsonl",
                                   .suffixes = {".jsonl", ".ndjson"},
                                   .may_hold_chunks = true,
                                   .recognize = recognize,
                                   .sibling = &pm_json_format,
                                   .split = pm_jsonl_split,
                                   .ends_record = pm_ends_line,
                                   .parse = pm_json_parse_record};
