/* What a report remembers of a scan, and the page that it makes of that. */
#ifndef PM_OUTPUT_PAGE_H
#define PM_OUTPUT_PAGE_H

#include <philomark/detect.h>

#include <stdbool.h>
#include <stdio.h>

enum { NUM_DECADES = 10, MAX_FLAGGED_SHOWN = 50, MAX_FAILED_SHOWN = 20 };

typedef struct findings {
    double threshold;
    size_t min_scored_tokens;
    size_t num_profiles;
    bool token_scores;

    uint64_t verdicts[PM_TOO_SHORT + 1];
    uint64_t failed;
    uint64_t decades[NUM_DECADES]; /* Entry d counts 10^-(d+1) < p <= 10^-d; the last, all below. */

    size_t num_flagged_shown;
    struct {
        double log10_p;
        char *html;
    } flagged[MAX_FLAGGED_SHOWN]; /* The smallest p first, and then in the order of the input. */
    char *failures[MAX_FAILED_SHOWN];
} findings;

/* Errors are left on the stream. */
void page_write(FILE *out, const findings *scan);

#endif
