/*
 * Which files an output may replace: an empty one, or an earlier output of its kind. Any other is
 * the user's, named by a slip such as `--html *.jsonl`.
 */
#ifndef PM_OUTPUT_OVERWRITE_H
#define PM_OUTPUT_OVERWRITE_H

#include <philomark/status.h>

pm_status pm_check_results_path(const char *path, pm_error *error);
pm_status pm_check_checkpoint_path(const char *path, pm_error *error);
pm_status pm_check_report_path(const char *path, pm_error *error);
pm_status pm_check_exclusions_path(const char *path, pm_error *error);

#endif
