/* Contexts: the tokens that precede a position, padded on the left with PM_NO_TOKEN. */
#ifndef PM_PRF_CONTEXT_H
#define PM_PRF_CONTEXT_H

#include "base/portable.h"

#define PM_MAX_CONTEXT_WIDTH 64

/* Stands in a context for the tokens before the start of the text. */
#define PM_NO_TOKEN (-1)

/* Writes the `width` tokens before `tokens[position]`, oldest first. */
PM_INLINE void pm_context_at(const int32_t *tokens, int64_t position, int32_t width,
                             int32_t *context)
{
    for (int32_t i = 0; i < width; i++)
        context[i] = position - width + i < 0 ? PM_NO_TOKEN : tokens[position - width + i];
}

#endif
