/* CSV and TSV. They differ only in the delimiter to expect if the header shows none. */
#include "base/error.h"
#include "input/format.h"
#include "input/formats/csv_header.h"
#include "input/formats/csv_likeness.h"
#include "input/formats/tsv_quotes.h"

static void explain_refusal(pm_file_state *file, const pm_csv_header *header)
{
    const pm_corpus_options *options = file->options;
    char names[256];
    snprintf(names, sizeof names, "\"%.100s%s%.100s\"", options->text_field,
             options->tokens_field[0] ? "\" or \"" : "", options->tokens_field);
    const char *other_way = header->only_in_data
                                ? ", or remove the rows above it, which read as a table"
                            : file->is_converted ? ""
                                                 : ", or pass --format text";
    if (!header->row.data)
        pm_explain(&file->problem,
                   "found no header with a column named %s; name it with --text-field%s", names,
                   other_way);
    else if (header->is_ambiguous)
        pm_explain(&file->problem, "the header has more than one column named %s; rename one",
                   names);
    else
        pm_explain(&file->problem, "the header does not end within the limit of 64 KiB");
}

static pm_extent read_header(pm_file_state *file, const pm_file_start *start)
{
    const pm_corpus_options *options = file->options;
    const pm_format *named = start->named;
    const bool expects_tabs = named == &pm_tsv_format || named == &pm_quoted_tsv_format ||
                              named == &pm_unquoted_tsv_format;
    const pm_csv_header header =
        pm_csv_find_header(start->bytes, expects_tabs ? '\t' : ',', options);
    const size_t size =
        header.row.data ? (size_t)(pm_slice_end(header.row) - start->bytes.data) : 0;
    const bool is_whole = size < start->bytes.size || start->is_all;
    if (!start->is_final && !(header.is_first && is_whole))
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    if (start->is_all && pm_slice_trim_start(start->bytes).size == 0)
        return (pm_extent){PM_EXTENT_FILLER, start->bytes.size};

    if (!header.row.data || header.is_ambiguous || !is_whole) {
        explain_refusal(file, &header);
        return (pm_extent){PM_EXTENT_BROKEN, 0};
    }
    if (!header.is_first && header.layout.column[PM_FIELD_ID] == PM_NO_COLUMN &&
        !pm_csv_declared_delimiter(start->bytes))
        pm_choices_add(
            file->choices, file->source,
            "read a row below the first as the header; if that is data, pass --text-field");
    file->layout = header.layout;
    file->layout.quotes_are_text = named == &pm_unquoted_tsv_format;
    file->is_quoted = header.layout.delimiter != '\t' || named == &pm_quoted_tsv_format ||
                      header.row.data[0] == '"';
    pm_buffer_put(&file->headings, header.row);
    return (pm_extent){PM_EXTENT_FILLER, size};
}

static void follow_header(pm_file_state *file, pm_slice row)
{
    if (!pm_slice_equal(pm_slice_trim(row), pm_slice_trim(pm_buffer_slice(&file->headings))))
        pm_choices_add(file->choices, file->source,
                       "read a later row of names as the header of another table");
    pm_buffer_clear(&file->headings);
    pm_buffer_put(&file->headings, row);
}

static pm_extent split(pm_file_state *file, pm_slice input)
{
    if (input.data[0] == '\n' || input.data[0] == '\r')
        return (pm_extent){PM_EXTENT_FILLER, 1};
    const pm_csv_row row = pm_csv_read_row(&file->layout, input, file->sees_all);
    const pm_slice bytes = row.bytes, headings = pm_buffer_slice(&file->headings);
    if (!row.ended && !file->sees_all)
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    if (row.n_filled == 0)
        return (pm_extent){PM_EXTENT_FILLER, bytes.size};
    const bool cannot_wait = file->ended || input.size > file->options->max_record_bytes;
    const pm_csv_role role =
        pm_csv_judge_row(&file->layout, headings, &row, pm_slice_after(input, bytes.size),
                         cannot_wait, file->options);
    if (role == PM_CSV_UNSURE)
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    if (role == PM_CSV_HEADER) {
        follow_header(file, bytes);
        return (pm_extent){PM_EXTENT_FILLER, bytes.size};
    }
    if (role == PM_CSV_DATA_LIKE_HEADER)
        pm_choices_add(file->choices, file->source,
                       "read a later row of names as data; if it heads another table, save that "
                       "as a file of its own");
    return file->is_quoted ? (pm_extent){PM_EXTENT_RECORD, bytes.size}
                           : pm_tsv_measure_row(file, bytes);
}

static bool ends_row(const pm_file_state *file, pm_skip_state *skip, char c)
{
    const bool starts_cell =
        !skip->last || (skip->last == file->layout.delimiter && file->layout.n_columns > 1);
    const bool may_open = starts_cell || skip->escaped;
    skip->escaped = skip->in_string && c == '"';
    if (c == '"' && !file->layout.quotes_are_text)
        skip->in_string = !skip->in_string && may_open;
    if (c != ' ')
        skip->last = c;
    return !skip->in_string && (c == '\n' || c == '\r');
}

static pm_slice unquoted(pm_csv_cell cell, pm_buffer *room)
{
    if (!cell.quoted)
        return cell.contents;
    pm_csv_unquote(cell, room);
    return pm_buffer_slice(room);
}

static void parse(pm_record_reader *reader, pm_parse_input input)
{
    const pm_csv_layout *layout = input.layout;
    const pm_csv_row row = pm_csv_read_row(layout, input.bytes, true);
    const pm_csv_cell text = row.field[PM_FIELD_TEXT], tokens = row.field[PM_FIELD_TOKENS];
    if (row.field[PM_FIELD_ID].contents.data && !row.fault) {
        const pm_slice id = pm_slice_trim(unquoted(row.field[PM_FIELD_ID], &reader->id));
        reader->record.id = id.size > 0 ? id : (pm_slice){0};
    }
    if (layout->has_two_groups)
        reader->group_fault = "could be either of two columns; rename one";
    else if (row.field[PM_FIELD_GROUP].contents.data && !row.fault)
        pm_record_set_group(reader,
                            pm_slice_trim(unquoted(row.field[PM_FIELD_GROUP], &reader->group)));

    if (row.fault)
        pm_record_refuse(reader, "%s", row.fault);
    else if (row.n_filled > layout->n_columns)
        pm_record_refuse(reader,
                         "the row has %zu cells but the header has %zu; a text that holds the "
                         "delimiter needs double quotes",
                         row.n_filled, layout->n_columns);
    else if (pm_record_read_tokens_cell(reader, tokens.contents, text.contents))
        return;
    else if (text.contents.data)
        pm_parse_text(reader,
                      (pm_parse_input){unquoted(text, &reader->text), layout, input.keep_crlf});
    else if (tokens.contents.data)
        pm_record_refuse(reader, "the \"%s\" cell is empty", reader->tokens_field);
    else
        pm_record_refuse(reader, "the row ends after %zu of the header's %zu cells", row.n_cells,
                         layout->n_columns);
}

#define TABLE_RULES                                                                                \
    .read_header = read_header, .split = split, .ends_record = ends_row, .parse = parse

const pm_format pm_csv_format = {
    .name = "csv", .suffixes = {".csv"}, .recognize = pm_csv_recognize, TABLE_RULES};
const pm_format pm_tsv_format = {
    .name = "tsv", .suffixes = {".tsv", ".tab"}, .recognize = pm_tsv_recognize, TABLE_RULES};
const pm_format pm_quoted_tsv_format = {.name = "quoted-tsv", TABLE_RULES};
const pm_format pm_unquoted_tsv_format = {.name = "unquoted-tsv", TABLE_RULES};
