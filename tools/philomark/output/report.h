/* The HTML report of a scan: one self-contained page, of bounded size however long the scan. */
#ifndef PM_OUTPUT_REPORT_H
#define PM_OUTPUT_REPORT_H

#include "input/corpus.h"
#include "output/result.h"

typedef struct pm_report pm_report;

/*
 * Makes sure that `path` may be written. Nothing there changes until the finish.
 * `config` must outlive the report, and `flags` are the detector's. `token_scores` shades each
 * token of a flagged text.
 */
pm_status pm_report_open(const char *path, const pm_config *config, uint32_t flags,
                         bool token_scores, pm_report **opened, pm_error *error);

/*
 * Call it for every record, flagged or not, from any thread. `place` gives the records' order. A
 * failure is kept for pm_report_finish.
 */
void pm_report_add(pm_report *report, const pm_result *result, uint64_t place);

/*
 * Writes the page, whole or not at all, with the digests of the corpus that the records came from.
 * No other thread may be running.
 */
pm_status pm_report_finish(pm_report *report, const pm_corpus *corpus, pm_error *error);

/* Accepts NULL. */
void pm_report_destroy(pm_report *report);

#endif
