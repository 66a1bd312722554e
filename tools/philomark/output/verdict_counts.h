/* How many results got each verdict. */
#ifndef PM_OUTPUT_VERDICT_COUNTS_H
#define PM_OUTPUT_VERDICT_COUNTS_H

#include <philomark/detect.h>

enum { PM_VERDICT_ERROR = PM_TOO_SHORT + 1, PM_VERDICT_KINDS };

typedef struct pm_verdict_counts {
    uint64_t of[PM_VERDICT_KINDS]; /* By pm_verdict, and then the errors. */
} pm_verdict_counts;

static inline uint64_t pm_count_scored(const pm_verdict_counts *counts)
{
    return counts->of[PM_WATERMARKED] + counts->of[PM_NOT_DETECTED] + counts->of[PM_TOO_SHORT];
}

static inline uint64_t pm_count_all(const pm_verdict_counts *counts)
{
    return pm_count_scored(counts) + counts->of[PM_VERDICT_ERROR];
}

#endif
