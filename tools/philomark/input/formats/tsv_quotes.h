/*
 * Much TSV is never quoted. There a quotation may open in one row and close in a later one, and the
 * rows between then look like one cell of several lines.
 */
#ifndef PM_INPUT_FORMATS_TSV_QUOTES_H
#define PM_INPUT_FORMATS_TSV_QUOTES_H

#include "input/format.h"

/*
 * Measures the first record of what reads as one row. It is broken if nothing shows whether its
 * lines are rows. One true cell of several lines shows that the whole file is quoted.
 */
pm_extent pm_tsv_measure_row(pm_file_state *file, pm_slice row);

#endif
