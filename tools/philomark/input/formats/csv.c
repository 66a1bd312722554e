/* CSV and TSV. They differ only in the delimiter to expect if the header shows none. */
#include "base/error.h"
#include "input/format.h"
#include "input/formats/csv_header.h"

enum { ROWS_TO_SAMPLE = 3 };

static pm_slice below(pm_slice row, const pm_file_start *start)
{
    pm_slice rest = pm_slice_between(pm_slice_end(row), pm_slice_end(start->bytes));
    pm_csv_take_line(&rest);
    return rest;
}

/* Whether there are `least` rows, and the first few have the layout's width. */
static bool first_rows_fit(const pm_csv_layout *layout, pm_slice rows, size_t least)
{
    size_t count = 0;
    while (count < ROWS_TO_SAMPLE && rows.size > 0) {
        const pm_csv_row row = pm_csv_take_row(layout, &rows, false);
        if (row.n_filled > 0 &&
            (row.n_cells < layout->n_columns || row.n_filled > layout->n_columns))
            return !row.ended && count >= least;
        count += row.n_filled > 0;
    }
    return count >= least;
}

/* Whether there are rows, and every one has the layout's width and is no sentence. */
static bool all_rows_fit(const pm_csv_layout *layout, pm_slice rows, bool is_all)
{
    size_t count = 0;
    for (; rows.size > 0; count++) {
        const pm_csv_row row = pm_csv_take_row(layout, &rows, is_all);
        if (row.n_filled > 0 && (row.ended || is_all) &&
            (row.fault || row.n_cells != layout->n_columns ||
             pm_csv_is_spaced(row.bytes, layout->delimiter)))
            return false;
    }
    return count > 0;
}

/* A table that has none of our columns should get an error, not one score for all its rows. */
static bool is_other_table(const pm_file_start *start, const char *delimiters)
{
    pm_slice rows = pm_slice_trim_start(start->bytes);
    const pm_slice names = pm_csv_take_line(&rows);
    for (; *delimiters; delimiters++) {
        pm_csv_layout layout = {.delimiter = *delimiters};
        const pm_csv_row header = pm_csv_read_row(&layout, names, true);
        layout.n_columns = header.n_cells;
        if (header.n_cells > 1 && header.n_filled == header.n_cells &&
            pm_csv_is_names(names, *delimiters) && !pm_csv_is_spaced(names, *delimiters) &&
            first_rows_fit(&layout, rows, 2))
            return true;
    }
    return pm_csv_declared_delimiter(start->bytes) != '\0';
}

/* Prose, too, can hold ", text,", a heading "Text" or a table in Markdown. */
static bool heads_a_table(const pm_csv_header *header, const pm_file_start *start)
{
    const pm_csv_layout *layout = &header->layout;
    const pm_slice row = header->row, rows = below(row, start);
    if (layout->n_columns == 1)
        return header->is_first && pm_slice_trim_start(rows).size > 0 &&
               (pm_slice_is(row, start->options->text_field) ||
                pm_slice_is(row, start->options->tokens_field));
    if (layout->delimiter == '|' && (row.data[0] == '|' || memchr(row.data, ' ', row.size)))
        return false;
    return (layout->column[PM_FIELD_ID] != PM_NO_COLUMN ||
            !pm_csv_is_spaced(row, layout->delimiter)) &&
           (header->is_first || first_rows_fit(layout, rows, 1));
}

static pm_likeness recognize(const pm_file_start *start, bool wants_tabs)
{
    const pm_csv_header header = pm_csv_find_header(start->bytes, ',', start->options);
    const bool is_declared = pm_csv_declared_delimiter(start->bytes) != '\0';
    if (!header.row.data)
        return !start->named && is_other_table(start, wants_tabs ? "\t" : ",;") ? PM_OPENS_ALIKE
                                                                                : PM_UNLIKE;
    if ((header.layout.delimiter == '\t') != wants_tabs ||
        !(is_declared || heads_a_table(&header, start)))
        return PM_UNLIKE;

    /* Excel saves TSV as .txt, and pads a title with tabs. */
    const pm_slice above = pm_slice_between(start->bytes.data, header.row.data);
    const bool starts_well =
        header.is_first || (wants_tabs && all_rows_fit(&header.layout, above, true));
    return is_declared || (starts_well &&
                           all_rows_fit(&header.layout, below(header.row, start), start->is_all))
               ? PM_ALL_RECORDS
               : PM_OPENS_ALIKE;
}

static pm_likeness recognize_csv(const pm_file_start *start)
{
    return recognize(start, false);
}

static pm_likeness recognize_tsv(const pm_file_start *start)
{
    return memchr(start->bytes.data, '\t', start->bytes.size) ? recognize(start, true) : PM_UNLIKE;
}

static void explain_refusal(const pm_csv_header *header, const pm_corpus_options *options,
                            pm_error *problem)
{
    char names[256];
    snprintf(names, sizeof names, "\"%.100s%s%.100s\"", options->text_field,
             options->tokens_field[0] ? "\" or \"" : "", options->tokens_field);
    if (!header->row.data)
        pm_explain(problem,
                   "found no header with a column named %s; name it with --text-field, or %s",
                   names,
                   header->only_in_data ? "remove the rows above it, which read as a table"
                                        : "pass --format text");
    else if (header->is_ambiguous)
        pm_explain(problem, "the header has more than one column named %s; rename one", names);
    else
        pm_explain(problem, "the header does not end within the limit of 64 KiB");
}

static pm_extent read_header(pm_file_state *file, const pm_file_start *start)
{
    const pm_corpus_options *options = file->options;
    const pm_csv_header header =
        pm_csv_find_header(start->bytes, start->named == &pm_tsv_format ? '\t' : ',', options);
    const size_t size =
        header.row.data ? (size_t)(pm_slice_end(header.row) - start->bytes.data) : 0;
    const bool is_whole = size < start->bytes.size || start->is_all;
    if (!start->is_final && !(header.is_first && is_whole))
        return (pm_extent){PM_EXTENT_UNKNOWN, 0};
    if (start->is_all && pm_slice_trim_start(start->bytes).size == 0)
        return (pm_extent){PM_EXTENT_FILLER, start->bytes.size};

    if (!header.row.data || header.is_ambiguous || !is_whole) {
        explain_refusal(&header, options, &file->problem);
        return (pm_extent){PM_EXTENT_BROKEN, 0};
    }
    if (!header.is_first && header.layout.column[PM_FIELD_ID] == PM_NO_COLUMN &&
        !pm_csv_declared_delimiter(start->bytes))
        pm_choices_add(
            file->choices, file->source,
            "read a row below the first as the header; if that is data, pass --text-field");
    file->layout = header.layout;
    pm_buffer_put(&file->headings, header.row);
    return (pm_extent){PM_EXTENT_FILLER, size};
}

/* Tells empty cells, numbers, words and mixtures apart. */
static int kind_of_cell(pm_slice cell)
{
    int kind = 0;
    for (size_t i = 0; i < cell.size; i++)
        kind |= pm_is_digit(cell.data[i]) ? 1 : 2;
    return kind;
}

/*
 * In TSV that is never quoted, a quotation may open in one row and close in a later one, and look
 * like one quoted cell. We take the lines as rows if each is a whole one, with an id or first cell
 * of the same kind. Returns the size of the first row.
 */
static size_t measure_quoted_lines(pm_file_state *file, pm_slice row)
{
    pm_csv_layout layout = file->layout;
    if (layout.column[PM_FIELD_ID] == PM_NO_COLUMN && layout.column[PM_FIELD_TEXT] != 0)
        layout.column[PM_FIELD_ID] = 0;
    pm_slice rest = row;
    const pm_csv_row first = pm_csv_read_row(&layout, pm_csv_take_line(&rest), true);
    if (first.n_cells != layout.n_columns)
        return row.size;
    bool are_rows = layout.n_columns > 1, has_row = false;
    while (rest.size > 0) {
        const pm_csv_row next = pm_csv_read_row(&layout, pm_csv_take_line(&rest), true);
        has_row |= next.n_cells == layout.n_columns;
        are_rows &=
            next.n_cells == layout.n_columns && kind_of_cell(next.field[PM_FIELD_ID].contents) ==
                                                    kind_of_cell(first.field[PM_FIELD_ID].contents);
    }
    if (has_row)
        pm_choices_add(file->choices, file->source, "read lines between two quotes as %s",
                       are_rows ? "rows of their own, not as one cell" : "one cell, not as rows");
    return are_rows ? first.bytes.size : row.size;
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
        if (!pm_slice_equal(pm_slice_trim(bytes), pm_slice_trim(headings)))
            pm_choices_add(file->choices, file->source,
                           "read a later row of names as the header of another table");
        pm_buffer_clear(&file->headings);
        pm_buffer_put(&file->headings, bytes);
        return (pm_extent){PM_EXTENT_FILLER, bytes.size};
    }
    const bool may_be_rows =
        file->layout.delimiter == '\t' && memchr(bytes.data, file->line_end, bytes.size);
    return (pm_extent){PM_EXTENT_RECORD,
                       may_be_rows ? measure_quoted_lines(file, bytes) : bytes.size};
}

static bool ends_row(const pm_file_state *file, pm_skip_state *skip, char c)
{
    const bool starts_cell =
        !skip->last || (skip->last == file->layout.delimiter && file->layout.n_columns > 1);
    const bool may_open = starts_cell || skip->escaped;
    skip->escaped = skip->in_string && c == '"';
    if (c == '"')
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

    if (row.fault)
        pm_record_refuse(reader, "%s", row.fault);
    else if (row.n_filled > layout->n_columns)
        pm_record_refuse(reader,
                         "the row has %zu cells but the header has %zu; a text that holds the "
                         "delimiter needs double quotes",
                         row.n_filled, layout->n_columns);
    else if (pm_record_read_tokens_cell(reader, tokens.contents, text.contents.data))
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

const pm_format pm_csv_format = {.name = "csv",
                                 .suffixes = {".csv"},
                                 .recognize = recognize_csv,
                                 .read_header = read_header,
                                 .split = split,
                                 .ends_record = ends_row,
                                 .parse = parse};

const pm_format pm_tsv_format = {.name = "tsv",
                                 .suffixes = {".tsv", ".tab"},
                                 .recognize = recognize_tsv,
                                 .read_header = read_header,
                                 .split = split,
                                 .ends_record = ends_row,
                                 .parse = parse};
