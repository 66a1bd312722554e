#define _GNU_SOURCE /* For memmem. */
#include "input/formats/tsv_quotes.h"

#include "base/error.h"
#include "input/formats/csv_cells.h"

/* The first cell without the number that ends it, as "s" of "s10". Absent if none does. */
static pm_slice before_number(pm_slice line)
{
    const char *tab = memchr(line.data, '\t', line.size), *at = tab;
    while (tab && at > line.data && pm_is_digit(at[-1]))
        at--;
    return at == tab ? (pm_slice){0} : pm_slice_between(line.data, at);
}

static bool are_numbered_rows(pm_slice lines, size_t n_tabs)
{
    pm_slice rest = lines;
    const pm_slice first = before_number(pm_csv_take_line(&rest));
    while (first.data && lines.size > 0) {
        const pm_slice line = pm_csv_take_line(&lines), stem = before_number(line);
        if (!stem.data || !pm_slice_equal(stem, first) || pm_slice_count(line, '\t') != n_tabs)
            return false;
    }
    return first.data != NULL;
}

/* Whether every line has a tab, one has every column, and they are not just indented code. */
static bool may_be_rows(pm_slice lines, size_t n_tabs)
{
    bool has_whole_row = false;
    size_t n_unindented = 0;
    while (lines.size > 0) {
        const pm_slice line = pm_csv_take_line(&lines);
        const size_t tabs = pm_slice_count(line, '\t');
        if (tabs == 0)
            return false;
        has_whole_row |= tabs == n_tabs;
        n_unindented += line.data[0] != '\t';
    }
    return has_whole_row && n_unindented != 1;
}

pm_extent pm_tsv_measure_row(pm_file_state *file, pm_slice row)
{
    const size_t n_tabs = file->layout.n_columns - 1;
    if (!memchr(row.data, file->line_end, row.size))
        return (pm_extent){PM_EXTENT_RECORD, row.size};
    if (are_numbered_rows(row, n_tabs)) {
        pm_choices_add(file->choices, file->source,
                       "read numbered lines between two quotes as rows of their own; --format %s "
                       "overrides that",
                       pm_quoted_tsv_format.name);
        return (pm_extent){PM_EXTENT_RECORD, pm_csv_take_line(&row).size};
    }
    const bool fits_as_rows = may_be_rows(row, n_tabs);
    if (fits_as_rows &&
        !memmem(row.data, row.size, "\"\"", 2)) { /* Only a writer that quotes doubles them. */
        pm_explain(&file->problem,
                   "a quote opens here and closes on a later line, so these lines may be one cell "
                   "or several rows; pass --format %s or --format %s",
                   pm_quoted_tsv_format.name, pm_unquoted_tsv_format.name);
        return (pm_extent){PM_EXTENT_BROKEN, 0};
    }
    /* Where the text comes first, a row may be just that, with no tab. */
    if (fits_as_rows || file->layout.column[PM_FIELD_TEXT] == 0)
        pm_choices_add(file->choices, file->source,
                       "read lines between two quotes as one cell; --format %s overrides that",
                       pm_unquoted_tsv_format.name);
    file->is_quoted = true;
    return (pm_extent){PM_EXTENT_RECORD, row.size};
}
