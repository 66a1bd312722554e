#include "input/formats/csv_likeness.h"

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
        const bool is_sentence =
            row.n_filled == row.n_cells && pm_csv_is_spaced(row.bytes, layout->delimiter);
        if (row.n_filled > 0 && (row.ended || is_all) &&
            (row.fault || row.n_cells != layout->n_columns || is_sentence))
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

pm_likeness pm_csv_recognize(const pm_file_start *start)
{
    return recognize(start, false);
}

pm_likeness pm_tsv_recognize(const pm_file_start *start)
{
    return memchr(start->bytes.data, '\t', start->bytes.size) ? recognize(start, true) : PM_UNLIKE;
}
