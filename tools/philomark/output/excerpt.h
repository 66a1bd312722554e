/* How the report shows one record. Errors are left on the stream. */
#ifndef PM_OUTPUT_EXCERPT_H
#define PM_OUTPUT_EXCERPT_H

#include "output/shading.h"

#include <stdio.h>

/* A flagged record: its figures, and its text, abridged around the marked passages if long. */
void pm_excerpt_flagged(FILE *out, const pm_result *result, const pm_shading *tokens);

/* Any result, as a table's row: its place, verdict, p-value and scored tokens, but no text. */
void pm_excerpt_row(FILE *out, const pm_result *result);

/* A record that could not be scored, as a list item. */
void pm_excerpt_failed(FILE *out, const pm_result *result);

#endif
