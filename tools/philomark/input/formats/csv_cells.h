/* The cells and rows of CSV and TSV. */
#ifndef PM_INPUT_FORMATS_CSV_CELLS_H
#define PM_INPUT_FORMATS_CSV_CELLS_H

#include "input/format.h"

typedef struct pm_csv_cell {
    pm_slice contents; /* Without the outer quotes. Absent if the row has no such cell. */
    bool quoted;       /* If so, its own quotes are still doubled. */
} pm_csv_cell;

/* A walk over the cells of one row. */
typedef struct pm_csv_cursor {
    const char *at; /* At last, the row's line end or `end`. */
    const char *end;
    char delimiter; /* A line end if there is none. */
    bool is_tsv;
    bool quotes_are_text;
    bool is_all; /* No input will follow `end`. */
    bool done;
    const char *fault; /* A quoted cell is malformed; the row then stops with that cell's line. */
} pm_csv_cursor;

static inline pm_csv_cursor pm_csv_start(pm_slice input, char delimiter)
{
    return (pm_csv_cursor){input.data, pm_slice_end(input), delimiter, .is_tsv = delimiter == '\t',
                           .is_all = true};
}

/* False after the last cell. */
bool pm_csv_next_cell(pm_csv_cursor *cursor, pm_csv_cell *cell);

typedef struct pm_csv_row {
    pm_slice bytes; /* Without the line end. */
    bool ended;     /* By a line end; otherwise by the end of the input, so it may go on. */
    size_t n_cells;
    size_t n_filled; /* Up to the last cell that is not blank. */
    const char *fault;
    pm_csv_cell field[PM_FIELD_COUNT];
} pm_csv_row;

/* Reads the row that `input` starts with. `is_all` says that no more input will follow. */
pm_csv_row pm_csv_read_row(const pm_csv_layout *layout, pm_slice input, bool is_all);

/* Appends the text of a cell. */
void pm_csv_unquote(pm_csv_cell cell, pm_buffer *out);

/* Takes the first line from `input`, whatever its quotes, and the line ends that follow it. */
pm_slice pm_csv_take_line(pm_slice *input);

/* Takes the first row from `input`, and the line ends that follow it. */
pm_csv_row pm_csv_take_row(const pm_csv_layout *layout, pm_slice *input, bool is_all);

#endif
