/* Contexts: the tokens that precede a position, padded on the left with PM_NO_TOKEN. */
#ifndef PM_PRF_CONTEXT_H
#define PM_PRF_CONTEXT_H

#include "prf/philox.h"

/* Writes the `width` tokens before `tokens[position]`, oldest first. */
PM_INLINE void pm_context_at(const int32_t *tokens, int64_t position, int32_t width,
                             int32_t *context)
{
    for (int32_t i = 0; i < width; i++)
        context[i] = position - width + i < 0 ? PM_NO_TOKEN : tokens[position - width + i];
}

#endif
