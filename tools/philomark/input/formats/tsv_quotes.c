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

static bool are_numbered_alike(pm_slice lines)
{
    const pm_slice first = before_number(pm_csv_take_line(&lines));
    while (first.data && lines.size > 0) {
        const pm_slice stem = before_number(pm_csv_take_line(&lines));
        if (!stem.data || !pm_slice_equal(stem, first))
            return false;
    }
    return first.data != NULL;
}

typedef struct tab_range {
    size_t least, most;
} tab_range;

static tab_range tabs_per_line(pm_slice lines)
{
    tab_range range = {SIZE_MAX, 0};
    while (lines.size > 0) {
        const size_t tabs = pm_slice_count(pm_csv_take_line(&lines), '\t');
        range = (tab_range){PM_MIN(range.least, tabs), PM_MAX(range.most, tabs)};
    }
    return range;
}

static bool opens_with_number(pm_slice line)
{
    const pm_slice stem = before_number(line);
    return stem.data && stem.size == 0;
}

/* Whether the first line opens as a row, and the rest do not: they are indented, or unnumbered. */
static bool first_line_stands_out(pm_slice lines)
{
    const pm_slice first = pm_csv_take_line(&lines);
    while (lines.size > 0) {
        const pm_slice line = pm_csv_take_line(&lines);
        if (opens_with_number(first) ? opens_with_number(line) : line.data[0] != '\t')
            return false;
    }
    return first.data[0] != '\t';
}

pm_extent pm_tsv_measure_row(pm_file_state *file, pm_slice row)
{
    if (!memchr(row.data, file->line_end, row.size))
        return (pm_extent){PM_EXTENT_RECORD, row.size};

    /* A row may leave out the cells after its text. */
    const size_t *column = file->layout.column, last = file->layout.n_columns - 1;
    const tab_range tabs = tabs_per_line(row);
    const bool fit_as_rows =
        tabs.least >= PM_MIN(column[PM_FIELD_TEXT], column[PM_FIELD_TOKENS]) && tabs.most <= last;
    if (fit_as_rows && tabs.least == last && are_numbered_alike(row)) {
        pm_choices_add(file->choices, file->source,
                       "read numbered lines between two quotes as rows of their own; --format %s "
                       "overrides that",
                       pm_quoted_tsv_format.name);
        return (pm_extent){PM_EXTENT_RECORD, pm_csv_take_line(&row).size};
    }
    if (fit_as_rows && tabs.least > 0 && tabs.most == last && !first_line_stands_out(row) &&
        !memmem(row.data, row.size, "\"\"", 2)) { /* Only a writer that quotes doubles them. */
        pm_explain(&file->problem,
                   "a quote opens here and closes on a later line, so these lines may be one cell "
                   "or several rows; pass --format %s or --format %s",
                   pm_quoted_tsv_format.name, pm_unquoted_tsv_format.name);
        return (pm_extent){PM_EXTENT_BROKEN, 0};
    }
    if (fit_as_rows)
        pm_choices_add(file->choices, file->source,
                       "read lines between two quotes as one cell; --format %s overrides that",
                       pm_unquoted_tsv_format.name);
    file->is_quoted = true;
    return (pm_extent){PM_EXTENT_RECORD, row.size};
}
