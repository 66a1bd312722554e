/* The sampling parameters of a request, on host and device. */
#ifndef PM_SAMPLING_PARAMS_H
#define PM_SAMPLING_PARAMS_H

#include "base/portable.h"

#include <float.h>

/* How one request turns logits into a distribution. */
typedef struct pm_sampling_params {
    float temperature;
    int32_t top_k;
    float top_p;
    float min_p;
    float repetition_penalty;
    float frequency_penalty;
    float presence_penalty;
} pm_sampling_params;

/* Below this, the routes into engines warn that the mark is weak. */
#define PM_LOW_TEMPERATURE 0.5

/* The parameters that leave the model's distribution as it is. */
PM_INLINE pm_sampling_params pm_neutral_sampling(void)
{
    const pm_sampling_params neutral = {1.0f, 0, 1.0f, 0.0f, 1.0f, 0.0f, 0.0f};
    return neutral;
}

PM_INLINE bool pm_within(float value, float low, float high)
{
    return value >= low && value <= high;
}

/* NULL if every parameter is in range, or else the first rule that is broken. */
PM_INLINE const char *pm_sampling_fault(const pm_sampling_params *sampling)
{
    if (!pm_within(sampling->temperature, 0.0f, 1e30f))
        return "temperature must be from 0 to 1e30";
    if (sampling->top_k < -1)
        return "top_k must be 1 or more, or else 0 or -1 for off";
    if (!pm_within(sampling->top_p, 0.0f, 1.0f))
        return "top_p must be from 0 to 1";
    if (!pm_within(sampling->min_p, 0.0f, 1.0f))
        return "min_p must be from 0 to 1";
    if (!pm_within(sampling->repetition_penalty, FLT_MIN, FLT_MAX))
        return "repetition_penalty must be finite and above 0";
    if (!pm_within(sampling->frequency_penalty, -FLT_MAX, FLT_MAX))
        return "frequency_penalty must be finite";
    if (!pm_within(sampling->presence_penalty, -FLT_MAX, FLT_MAX))
        return "presence_penalty must be finite";
    return NULL;
}

#endif
