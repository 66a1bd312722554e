#include "input/formats/csv_cells.h"

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* The first `delimiter` or line end, or `end`. */
static const char *find_cell_end(const char *at, const char *end, char delimiter)
{
    while (at < end && *at != delimiter && !is_line_end(*at))
        at++;
    return at;
}

static const char *find_closing_quote(const char *at, const char *end)
{
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"')
        at += 2;
    return at;
}

static pm_csv_cell read_cell(pm_csv_cursor *cursor)
{
    const char *start = cursor->at, *end = cursor->end;
    const char *opening = skip_spaces(start, end);
    if (opening < end && *opening == '"' && !cursor->quotes_are_text) {
        const char *closing = find_closing_quote(opening + 1, end);
        cursor->at = closing ? skip_spaces(closing + 1, end) : end;
        if (closing ? find_cell_end(cursor->at, end, cursor->delimiter) == cursor->at
                    : !cursor->is_all)
            return (pm_csv_cell){pm_slice_between(opening + 1, closing ? closing : end), true};

        /* Much TSV is never quoted, so there a stray quote is part of the text. */
        if (!cursor->is_tsv)
            cursor->fault =
                closing ? "a quoted cell is not closed, or holds a quote that is not doubled"
                        : "a quoted cell is never closed";
    }
    cursor->at = cursor->fault ? find_cell_end(start, end, '\n')
                               : find_cell_end(start, end, cursor->delimiter);
    return (pm_csv_cell){pm_slice_between(start, cursor->at), false};
}

bool pm_csv_next_cell(pm_csv_cursor *cursor, pm_csv_cell *cell)
{
    if (cursor->done)
        return false;
    *cell = read_cell(cursor);
    cursor->done = cursor->at == cursor->end || is_line_end(*cursor->at);
    cursor->at += !cursor->done;
    return true;
}

pm_csv_row pm_csv_read_row(const pm_csv_layout *layout, pm_slice input, bool is_all)
{
    pm_csv_cursor cursor = pm_csv_start(input, layout->delimiter);
    cursor.is_all = is_all;
    cursor.quotes_are_text = layout->quotes_are_text;
    /* In a table of one column, only a quoted cell can end at a delimiter. */
    if (layout->n_columns == 1 && (cursor.is_tsv || !pm_slice_starts(input, "\"")))
        cursor.delimiter = '\n';
    pm_csv_row row = {0};
    for (pm_csv_cell cell; pm_csv_next_cell(&cursor, &cell);) {
        for (size_t i = 0; i < PM_FIELD_COUNT; i++)
            if (layout->column[i] == row.n_cells)
                row.field[i] = cell;
        row.n_cells++;
        if (pm_slice_trim_start(cell.contents).size > 0)
            row.n_filled = row.n_cells;
    }
    row.bytes = pm_slice_between(input.data, cursor.at);
    row.ended = cursor.at < cursor.end;
    row.fault = cursor.fault;
    return row;
}

void pm_csv_unquote(pm_csv_cell cell, pm_buffer *out)
{
    pm_slice rest = cell.contents;
    for (const char *quote; cell.quoted && (quote = memchr(rest.data, '"', rest.size));) {
        const size_t through = (size_t)(quote - rest.data) + 1;
        pm_buffer_append(out, rest.data, through);
        rest = pm_slice_after(rest, through + 1);
    }
    pm_buffer_put(out, rest);
}

pm_slice pm_csv_take_line(pm_slice *input)
{
    const char *end = pm_slice_end(*input), *at = find_cell_end(input->data, end, '\n');
    const pm_slice line = pm_slice_between(input->data, at);
    while (at < end && is_line_end(*at))
        at++;
    *input = pm_slice_between(at, end);
    return line;
}

pm_csv_row pm_csv_take_row(const pm_csv_layout *layout, pm_slice *input, bool is_all)
{
    const pm_csv_row row = pm_csv_read_row(layout, *input, is_all);
    *input = pm_slice_after(*input, row.bytes.size);
    pm_csv_take_line(input);
    return row;
}
