/* A profile's settings, resolved into plain data that can travel to a device. */
#ifndef PM_SCHEMES_SCHEME_H
#define PM_SCHEMES_SCHEME_H

#include "base/portable.h"

#include <float.h>

#define PM_UNLIMITED INT32_MAX

/* Where a step looks for its context before marking: `deduplicate_contexts`. */
typedef enum pm_repeat_mode {
    PM_REPEATS_NONE,
    PM_REPEATS_SINGLE_TURN,
    PM_REPEATS_ALL
} pm_repeat_mode;

/* Everything that decides the mark. It holds keys: wipe each copy. */
typedef struct pm_scheme {
    uint64_t keys[2]; /* A and B; both are the key itself unless `dual_key` */
    double alpha;     /* B's share of the steps; 0 unless `dual_key` */
    bool dual_key;
    int32_t context_width;
    pm_repeat_mode repeats;
    int32_t max_history;     /* positions searched for a repeat, or PM_UNLIMITED */
    int32_t opening_eighths; /* of a nat, that an answer gathers before it is marked */
} pm_scheme;

/* How one request turns logits into a distribution. */
typedef struct pm_settings {
    float temperature;
    int32_t top_k;
    float top_p;
    float min_p;
    float repetition_penalty;
    float frequency_penalty;
    float presence_penalty;
} pm_settings;

/* The settings that leave the model's distribution as it is. */
PM_INLINE pm_settings pm_neutral_settings(void)
{
    const pm_settings neutral = {1.0f, 0, 1.0f, 0.0f, 1.0f, 0.0f, 0.0f};
    return neutral;
}

PM_INLINE bool pm_within(float value, float low, float high)
{
    return value >= low && value <= high;
}

/* NULL if every setting is in range, or else the first rule that is broken. */
PM_INLINE const char *pm_settings_fault(const pm_settings *settings)
{
    if (!pm_within(settings->temperature, 0.0f, 1e30f))
        return "temperature must be from 0 to 1e30";
    if (settings->top_k < 0)
        return "top_k must be 0 (off) or more";
    if (!pm_within(settings->top_p, 0.0f, 1.0f))
        return "top_p must be from 0 to 1";
    if (!pm_within(settings->min_p, 0.0f, 1.0f))
        return "min_p must be from 0 to 1";
    if (!pm_within(settings->repetition_penalty, FLT_MIN, FLT_MAX))
        return "repetition_penalty must be finite and above 0";
    if (!pm_within(settings->frequency_penalty, -FLT_MAX, FLT_MAX))
        return "frequency_penalty must be finite";
    if (!pm_within(settings->presence_penalty, -FLT_MAX, FLT_MAX))
        return "presence_penalty must be finite";
    return NULL;
}

#endif
