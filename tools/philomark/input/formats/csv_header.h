/* Telling the header of a table from the titles above it and the rows below. */
#ifndef PM_INPUT_FORMATS_CSV_HEADER_H
#define PM_INPUT_FORMATS_CSV_HEADER_H

#include "input/corpus.h"
#include "input/formats/csv_cells.h"

typedef struct pm_csv_header {
    pm_csv_layout layout;
    pm_slice row;      /* Absent if no row names the text or the tokens field. */
    bool is_ambiguous; /* Two columns match one of those fields equally well. */
    bool is_first;     /* Nothing is above it but blank lines. */
    bool only_in_data; /* There is no header, but a row of data names a field. */
} pm_csv_header;

/* Searches the first rows of `start`. A row with one cell is given the `usual` delimiter. */
pm_csv_header pm_csv_find_header(pm_slice start, char usual, const pm_corpus_options *options);

typedef enum pm_csv_role {
    PM_CSV_DATA,
    PM_CSV_DATA_LIKE_HEADER, /* It fits as either, and we take the plain reading. */
    PM_CSV_HEADER,
    PM_CSV_UNSURE
} pm_csv_role;

/*
 * Whether `row`, which was read under `layout` and the header `headings`, is data or the header of
 * another table that was joined on. If it is a header, `layout` becomes that table's. Unsure only
 * if it takes more of what is `below` the row, and `is_all` is false.
 */
pm_csv_role pm_csv_judge_row(pm_csv_layout *layout, pm_slice headings, const pm_csv_row *row,
                             pm_slice below, bool is_all, const pm_corpus_options *options);

/* The delimiter that Excel's `sep=;` line names, or NUL. */
char pm_csv_declared_delimiter(pm_slice start);

/* Whether every cell of the row could be a heading: none is long, or starts with a digit. */
bool pm_csv_is_names(pm_slice row, char delimiter);

/* Whether a space follows every delimiter, as in a sentence. */
bool pm_csv_is_spaced(pm_slice row, char delimiter);

#endif
