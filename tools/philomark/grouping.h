/* `detect --group-by` and `--pool`: any thread scores a record, and it joins its group in order. */
#ifndef PM_GROUPING_H
#define PM_GROUPING_H

#include "output/display.h"
#include "output/output.h"

/* Starts zeroed, and ends with pm_group_set_destroy. */
typedef struct pm_grouping {
    pm_group_set *set;
    bool with_repair;
    bool lacks_exclusions; /* Some profile has none. */

    uint64_t n_texts;
    pm_verdict_counts counts; /* Of the groups that have been written. */
} pm_grouping;

/* A pool has its one group even if no text comes. A `max_memory` of 0 is the default. */
pm_status pm_grouping_start(pm_grouping *grouping, const pm_config *config,
                            pm_text_detector *detector, bool is_pool, size_t max_memory,
                            pm_error *error);

/* Scores a sound record, and appends it to `queue`. It may run beside the other calls. */
pm_status pm_grouping_examine(const pm_grouping *grouping, pm_text_detector *detector,
                              const pm_record *record, pm_buffer *queue, pm_error *error);

/* Adds each text of such a queue to its group. After a failure, no verdict may be written. */
pm_status pm_grouping_add(pm_grouping *grouping, pm_slice queue, pm_error *error);

/* Writes each group's result: as a row of `table`, or for NULL as JSON. */
pm_status pm_grouping_write(pm_grouping *grouping, const pm_output *output,
                            const pm_table_style *table, pm_error *error);

/* `n_errors` records are in no group. */
void pm_grouping_print_summary(const pm_grouping *grouping, uint64_t n_errors, double threshold,
                               double seconds);

#endif
