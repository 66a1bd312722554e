/* What a person sees of a scan: the table, the progress bar and the summary. */
#ifndef PM_OUTPUT_DISPLAY_H
#define PM_OUTPUT_DISPLAY_H

#include "input/corpus.h"
#include "output/result.h"
#include "output/verdict_counts.h"

typedef struct pm_table_style {
    bool colour;
    bool profiles; /* There are several, so each row names its own. */
    bool groups;   /* The rows are groups, and any records that could join none. */
} pm_table_style;

/* Whether the user and the terminal allow colour. */
bool pm_colour_is_welcome(void);

/* From the logarithm, since the p-value itself may have underflowed. */
void pm_format_p(char *out, size_t size, double log10_p);

void pm_write_table_heading(pm_buffer *out, pm_table_style style);

/* Appends a row of `table`, or for NULL a line of JSON. */
void pm_write_result_line(pm_buffer *out, const pm_table_style *table, const pm_result *result);

/* One line on standard error. Zeroed, it shows nothing. */
typedef struct pm_progress {
    bool enabled;
    bool visible;
    uint64_t n_pooled;    /* Texts in groups, which have no verdicts to count yet. */
    uint64_t total_bytes; /* 0 if unknown. */
    uint64_t first_bytes; /* Where this run took up the work, and when. */
    double started_at;
    double next_draw_at;
} pm_progress;

/* Enables the bar if standard error is a terminal. `output` is where the results go. */
void pm_progress_start(pm_progress *progress, const pm_corpus *corpus, int output);
void pm_progress_update(pm_progress *progress, uint64_t bytes, const pm_verdict_counts *counts);

/* Clears the line for other output. The next update draws the bar again. */
void pm_progress_hide(pm_progress *progress);

/* `noun` is what was scored: "text" or "group". */
void pm_print_summary(const pm_verdict_counts *counts, const char *noun, double threshold,
                      double seconds);

#endif
