/* One draw, as every back end is asked for it and answers. */
#ifndef PM_SAMPLING_PLAN_H
#define PM_SAMPLING_PLAN_H

#include "sampling/noise.h"
#include "sampling/rules.h"
#include "sampling/transcript.h"

/*
 * All that a back end needs to draw one token. If penalties apply, an id of `transcript` that is
 * negative or not below `vocab_size` is PM_ROW_BAD_TOKEN, which outranks PM_ROW_NOTHING_TO_DRAW.
 */
typedef struct pm_plan {
    const void *logits;
    pm_logit_type logit_type;
    int32_t vocab_size;
    pm_sampling_params sampling;
    pm_stream stream;
    pm_transcript transcript;
    bool wants_probability;
    int32_t max_eighths; /* 0 if none are wanted */
} pm_plan;

/* What a plan comes to. What it did not ask for is 0. */
typedef struct pm_drawn {
    int32_t token;
    float probability; /* after every filter */
    int32_t eighths;   /* pm_eighths of that probability */
} pm_drawn;

PM_INLINE pm_drawn pm_drawn_with(const pm_plan *plan, int32_t token, float probability)
{
    const pm_drawn drawn = {token, plan->wants_probability ? probability : 0.0f,
                            pm_eighths(probability, plan->max_eighths)};
    return drawn;
}

#endif
