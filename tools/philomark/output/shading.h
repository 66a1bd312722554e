/* The tokens of a text with their scores, for a report that was asked to show them. */
#ifndef PM_OUTPUT_SHADING_H
#define PM_OUTPUT_SHADING_H

#include "output/result.h"

/* Zeroed, it has no tokens. */
typedef struct pm_shading {
    pm_byte_range *offsets; /* In the text as given. */
    double *scores;         /* NaN for a token that was not scored. */
    size_t count;
} pm_shading;

/* Of the form of the text that gave the result. Free it even after a failure. */
pm_status pm_shading_fill(pm_shading *tokens, pm_text_detector *detector, const pm_result *result,
                          pm_error *error);
void pm_shading_free(pm_shading *tokens);

#endif
