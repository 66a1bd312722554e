/* What a report remembers of a scan, and the page that it makes of that. */
#ifndef PM_OUTPUT_PAGE_H
#define PM_OUTPUT_PAGE_H

#include "input/digest.h"
#include "output/verdict_counts.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>

/* Every release has started its pages so, and by this we know one that may be replaced. */
#define PM_PAGE_OPENING                                                                            \
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"                      \
    "<meta http-equiv=\"Content-Security-Policy\" "                                                \
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"                                 \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                   \
    "<title>Watermark scan</title>\n"

enum { PM_DECADES = 10, PM_MAX_FLAGGED_SHOWN = 50, PM_MAX_FAILED_SHOWN = 20, PM_FEW_TEXTS = 20 };

/* The records that the page shows: the smallest p first, and then in the order of the input. */
typedef struct pm_shortlist {
    size_t count;
    struct pm_shown_record {
        double log10_p;
        uint64_t place;
        const char *source;
        char *html;
    } items[PM_MAX_FLAGGED_SHOWN];
} pm_shortlist;

typedef struct pm_findings {
    const pm_config *config;
    pm_config_info ring;
    bool with_spans, token_scores;
    time_t started_at;

    pm_verdict_counts counts;
    uint64_t decades[PM_DECADES]; /* Entry d counts 10^-(d+1) < p <= 10^-d; the last, all below. */
    pm_shortlist flagged, failed;
    pm_shortlist few; /* Rows for all the results, if there are at most PM_FEW_TEXTS. */

    const pm_input_digest *inputs;
    size_t n_inputs;
} pm_findings;

/* Errors are left on the stream. */
void pm_page_write(FILE *out, const pm_findings *found);

#endif
