/* Telling a table from prose, where a file's name does not. */
#ifndef PM_INPUT_FORMATS_CSV_LIKENESS_H
#define PM_INPUT_FORMATS_CSV_LIKENESS_H

#include "input/format.h"

pm_likeness pm_csv_recognize(const pm_file_start *start);
pm_likeness pm_tsv_recognize(const pm_file_start *start);

#endif
