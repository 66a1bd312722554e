/* What the formats of JSON share: how their records look from outside, and parsing one. */
#ifndef PM_INPUT_FORMATS_JSON_SHAPE_H
#define PM_INPUT_FORMATS_JSON_SHAPE_H

#include "base/json.h"
#include "input/format.h"

/* Takes the first line from `text`, and the white space that follows it. */
pm_slice pm_json_take_line(pm_slice *text);

/* Whether `text` is one value and nothing more. With `may_be_cut`, the start of one will do. */
bool pm_json_is_one_value(pm_slice text, bool may_be_cut);

/* Whether `text` opens an object, or an array whose first element is one. It may be broken. */
bool pm_json_opens_objects(pm_slice text);

/* True of JSON Lines even if some lines, the first among them, are broken. */
bool pm_json_most_lines_open_objects(pm_slice text);

typedef enum pm_json_array_kind {
    PM_ARRAY_OF_RECORDS,
    PM_ARRAY_OF_IDS,      /* The array is one record. */
    PM_ARRAY_OF_MESSAGES, /* The array is one record, a chat. */
    PM_ARRAY_CUT_SHORT    /* Its first element is not all there. */
} pm_json_array_kind;

/* Judges an array at the top of a file by its first element. */
pm_json_array_kind pm_json_classify_array(pm_slice array, const pm_corpus_options *options);

/* How many bytes reach to the end of the first record: all if it is cut short, 0 if none. */
size_t pm_json_first_record_size(pm_slice bytes, const pm_corpus_options *options);

/* Whether the first line is a whole object, ids or chat. That settles a pipe's format at once. */
bool pm_json_first_line_is_record(const pm_file_start *start);

/* Whether the first lines reach to a whole event of JSON. That settles a pipe's format too. */
bool pm_sse_opens(const pm_file_start *start);

pm_extent pm_jsonl_split(pm_file_state *file, pm_slice input);

/* Measures the event, or the filler, that opens with the line `first`; any other stays as it is. */
pm_extent pm_sse_measure(const pm_file_state *file, pm_slice input, pm_extent first);

void pm_json_parse_record(pm_record_reader *reader, pm_parse_input input);

#endif
