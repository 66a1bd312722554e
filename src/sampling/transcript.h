/* One request's tokens so far, and the rule that says when a context repeats. Host and device. */
#ifndef PM_SAMPLING_TRANSCRIPT_H
#define PM_SAMPLING_TRANSCRIPT_H

#include "prf/philox.h"
#include "schemes/scheme.h"

#include <philomark/sampling.h>

PM_INLINE size_t pm_int_size(pm_int_type type)
{
    return type == PM_INT64 ? 8 : 4;
}

PM_INLINE int64_t pm_int_at(const void *array, pm_int_type type, int64_t index)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an empty past is never read */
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
typedef struct pm_past {
    const void *tokens;
    pm_int_type type;
    int32_t prompt_length;
    int32_t length; /* the prompt included */
} pm_past;

PM_INLINE int64_t pm_past_at(const pm_past *past, int32_t index)
{
    return pm_int_at(past->tokens, past->type, index);
}

/* The position of the next step: the number of tokens generated or appended so far. */
PM_INLINE int32_t pm_past_position(const pm_past *past)
{
    return past->length - past->prompt_length;
}

/* The token at `index` as a context sees it, in a text that begins at `origin`. */
PM_INLINE int64_t pm_padded_at(const pm_past *past, int32_t origin, int32_t index)
{
    return index < origin ? PM_NO_TOKEN : pm_past_at(past, index);
}

/* Whether `context` is what came before `index`, in a text that begins at `origin`. */
PM_INLINE bool pm_had_context(const pm_past *past, int32_t origin, int32_t index,
                              const int32_t *context, int32_t width)
{
    for (int32_t i = width; i-- > 0;)
        if (pm_padded_at(past, origin, index - width + i) != context[i])
            return false;
    return true;
}

/* A step is a repeat if its context is that of some index from `first` to the end of the past. */
typedef struct pm_window {
    int32_t origin;
    int32_t first;
} pm_window;

/* `max_history` is at least 1, and may be PM_UNLIMITED. */
PM_INLINE pm_window pm_repeat_window(const pm_past *past, bool include_prompt, int32_t max_history)
{
    const int32_t origin = include_prompt ? 0 : past->prompt_length;
    const pm_window window = {origin, PM_MAX(origin, past->length - max_history)};
    return window;
}

/* Whether the next step's context still holds padding. */
PM_INLINE bool pm_context_is_partial(const pm_past *past, int32_t width)
{
    return pm_past_position(past) < width;
}

#endif
