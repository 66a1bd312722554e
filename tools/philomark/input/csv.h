/* Rows and cells of CSV and TSV, and finding the header among what people put above it. */
#ifndef PM_INPUT_CSV_H
#define PM_INPUT_CSV_H

#include "input/corpus.h"

/* The fields that a record is searched for, in every format. */
enum { PM_FIELD_TEXT, PM_FIELD_TOKENS, PM_FIELD_ID, PM_FIELD_COUNT };

#define PM_NO_COLUMN SIZE_MAX

typedef struct pm_table {
    char delimiter;
    size_t n_columns;
    size_t column[PM_FIELD_COUNT]; /* From 0, or PM_NO_COLUMN. */
} pm_table;

typedef struct pm_cell {
    pm_slice contents; /* Without the outer quotes. Absent if the row has no such cell. */
    bool quoted;       /* If so, its own quotes are still doubled. */
} pm_cell;

typedef struct pm_row {
    size_t size; /* Without the line end. */
    bool ended;  /* By a line end; otherwise by the end of the input, so it may go on. */
    size_t n_cells;
    size_t n_filled;   /* Up to the last cell that is not blank. */
    const char *fault; /* A quoted cell is malformed; the row then stops with that cell's line. */
    pm_cell field[PM_FIELD_COUNT];
} pm_row;

/* Reads the row that `input` starts with. `is_all` says that no more input will follow. */
pm_row pm_csv_row(const pm_table *table, pm_slice input, bool is_all);

/* Appends the text of a cell. */
void pm_csv_unquote(pm_cell cell, pm_buffer *out);

typedef struct pm_header {
    pm_table table;
    pm_slice row;   /* Absent if no row names the text or the tokens field. */
    bool ambiguous; /* Two columns have an equal claim to one of those two. */
    bool plausible; /* It looks like a table even if nothing else says so. */
} pm_header;

/* Searches the first rows of `start`. A row with one cell is given the `usual` delimiter. */
pm_header pm_csv_find_header(pm_slice start, char usual, const pm_corpus_options *options);

/* Whether `start` is plainly a table, whatever its columns are called. */
bool pm_csv_is_some_table(pm_slice start);

/*
 * If `row`, which was read from `bytes`, names the id column and what to score, it heads another
 * file that was joined on. Then `table` gets its columns.
 */
bool pm_csv_take_new_header(pm_table *table, const pm_row *row, pm_slice bytes,
                            const pm_corpus_options *options);

#endif
