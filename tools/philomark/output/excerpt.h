/* How the report shows one record. Errors are left on the stream. */
#ifndef PM_OUTPUT_EXCERPT_H
#define PM_OUTPUT_EXCERPT_H

#include "output/result.h"

#include <stdio.h>

/* The tokens of a text, with their scores. Empty unless the report was asked to show them. */
typedef struct pm_shading {
    const pm_byte_range *offsets;
    double *scores; /* NaN for a token that was not scored. */
    size_t count;
} pm_shading;

/* A flagged record: its figures, and its text, abridged around the marked passages if long. */
void pm_excerpt_flagged(FILE *out, const pm_result *result, const pm_shading *tokens);

/* A record that could not be scored, as a list item. */
void pm_excerpt_failed(FILE *out, const pm_result *result);

#endif
