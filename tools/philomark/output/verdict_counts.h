/* How many results got each verdict. */
#ifndef PM_OUTPUT_VERDICT_COUNTS_H
#define PM_OUTPUT_VERDICT_COUNTS_H

#include <philomark/detect.h>

enum { PM_TALLY_ERROR = PM_TOO_SHORT + 1, PM_TALLY_KINDS };

typedef struct pm_tally {
    uint64_t count[PM_TALLY_KINDS]; /* By pm_verdict, and then the errors. */
} pm_tally;

static inline uint64_t pm_tally_scored(const pm_tally *tally)
{
    return tally->count[PM_WATERMARKED] + tally->count[PM_NOT_DETECTED] +
           tally->count[PM_TOO_SHORT];
}

#endif
