/* Splitting for the formats that have one record to a line. */
#ifndef PM_INPUT_FORMATS_LINES_H
#define PM_INPUT_FORMATS_LINES_H

#include "input/format.h"

pm_extent pm_split_line(pm_file_state *file, pm_slice input);
bool pm_ends_line(const pm_file_state *file, pm_skip_state *skip, char c);

#endif
