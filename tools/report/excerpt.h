/* How the report shows one record. Errors are left on the stream. */
#ifndef PM_REPORT_EXCERPT_H
#define PM_REPORT_EXCERPT_H

#include "report.h"
#include "shading.h"

#include <stdio.h>

/* A flagged record: its figures, and its text, abridged around the marked passages if long. */
void excerpt_write_flagged(FILE *out, const report_entry *entry, const shading *tokens);

/* A record that could not be scored, as a list item. */
void excerpt_write_failed(FILE *out, const report_entry *entry);

#endif
