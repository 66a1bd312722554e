/* The rule that says when a step's context repeats, on host and device. */
#ifndef PM_EMBED_REPEATS_H
#define PM_EMBED_REPEATS_H

#include "prf/context.h"
#include "sampling/transcript.h"
#include "schemes/mark.h"

/* The token at `index` as a context sees it, in a text that begins at `origin`. */
PM_INLINE int64_t pm_padded_at(const pm_transcript *transcript, int32_t origin, int32_t index)
{
    return index < origin ? PM_NO_TOKEN : pm_transcript_at(transcript, index);
}

/* Whether `context` is what came before `index`, in a text that begins at `origin`. */
PM_INLINE bool pm_had_context(const pm_transcript *transcript, int32_t origin, int32_t index,
                              const int32_t *context, int32_t width)
{
    for (int32_t i = width; i-- > 0;)
        if (pm_padded_at(transcript, origin, index - width + i) != context[i])
            return false;
    return true;
}

/* A step is a repeat if its context is that of some index from `first` on. */
typedef struct pm_repeat_range {
    int32_t origin;
    int32_t first;
} pm_repeat_range;

/* `max_history` may be PM_UNLIMITED. With 0, the range is empty. */
PM_INLINE pm_repeat_range pm_repeat_range_of(const pm_transcript *transcript, bool include_prompt,
                                             int32_t max_history)
{
    const int32_t origin = include_prompt ? 0 : transcript->prompt_length;
    const pm_repeat_range range = {origin, PM_MAX(origin, transcript->length - max_history)};
    return range;
}

/* Whether the next step's context still holds padding. */
PM_INLINE bool pm_context_is_partial(const pm_transcript *transcript, int32_t width)
{
    return pm_next_position(transcript) < width;
}

#endif
