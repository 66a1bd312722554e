/* One request's tokens so far, on host and device. */
#ifndef PM_SAMPLING_TRANSCRIPT_H
#define PM_SAMPLING_TRANSCRIPT_H

#include "base/portable.h"

#include <philomark/sampling.h>

PM_INLINE size_t pm_int_size(pm_int_type type)
{
    return type == PM_INT64 ? 8 : 4;
}

PM_INLINE int64_t pm_int_at(const void *array, pm_int_type type, int64_t index)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an empty one is never read */
    return type == PM_INT64 ? ((const int64_t *)array)[index] : ((const int32_t *)array)[index];
}

PM_INLINE void pm_int_put(void *array, pm_int_type type, int64_t index, int64_t value)
{
    if (type == PM_INT64)
        ((int64_t *)array)[index] = value;
    else
        ((int32_t *)array)[index] = (int32_t)value;
}

/* The prompt and then the output. */
typedef struct pm_transcript {
    const void *tokens;
    pm_int_type type;
    int32_t prompt_length;
    int32_t length; /* the prompt included */
} pm_transcript;

PM_INLINE int64_t pm_transcript_at(const pm_transcript *transcript, int32_t index)
{
    return pm_int_at(transcript->tokens, transcript->type, index);
}

/* The position of the next step: the number of tokens generated or appended so far. */
PM_INLINE int32_t pm_next_position(const pm_transcript *transcript)
{
    return transcript->length - transcript->prompt_length;
}

#endif
