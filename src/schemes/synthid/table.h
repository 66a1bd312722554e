/* The table of random bits that transformers draws with torch, on the device that marks. */
#ifndef PM_SCHEMES_SYNTHID_TABLE_H
#define PM_SCHEMES_SYNTHID_TABLE_H

#include "schemes/mark.h"

#include <philomark/status.h>

/* The values of `sampling_table` that name no file, in turn, and then NULL. */
const char *pm_table_device(size_t index);

/* Writes `settings->table_size` entries, each 0 or 1. */
pm_status pm_table_fill(const pm_scheme_settings *settings, uint8_t *table, pm_error *error);

#endif
