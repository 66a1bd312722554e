/* The HTML report of a scan: one self-contained page, of bounded size however long the scan. */
#ifndef PM_OUTPUT_REPORT_H
#define PM_OUTPUT_REPORT_H

#include <philomark/detect.h>
#include <philomark/text.h>

#include <stdbool.h>

/* It serves one thread at a time. */
typedef struct html_report html_report;

/* One record's outcome. Everything is borrowed for the call, and may hold any bytes. */
typedef struct report_entry {
    const char *source;
    uint64_t record;
    const char *id;                /* Optional. */
    const char *part;              /* Optional: which message of the record. */
    const pm_score *score;         /* NULL if the record could not be scored, */
    const char *error;             /* and then the reason. */
    const char *text;              /* Needed only if flagged; NULL if the record held ids. */
    size_t text_size;              /* In bytes. */
    const pm_byte_range *passages; /* With text, the bytes of each of `score->spans`. */
} report_entry;

/*
 * Makes sure that `path` can be written; a file that is there stays intact until the finish.
 * `token_scores` shades each token of a flagged text.
 */
pm_status html_report_open(const char *path, const pm_config *config, bool token_scores,
                           html_report **opened, pm_error *error);

/* Call it for every record, flagged or not. */
pm_status html_report_add(html_report *report, const report_entry *entry, pm_error *error);

/* Writes the page. */
pm_status html_report_finish(html_report *report, pm_error *error);

/* Accepts NULL. If the report made the file and never finished it, the file is removed. */
void html_report_destroy(html_report *report);

#endif
