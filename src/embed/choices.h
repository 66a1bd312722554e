/* One draw from a list of tokens. It gives the token that a row with just their logits would. */
#ifndef PM_EMBED_CHOICES_H
#define PM_EMBED_CHOICES_H

#include "sampling/plan.h"

#include <philomark/chooser.h>

static inline bool pm_is_token(int32_t id)
{
    return id >= 0 && id < PM_MAX_VOCAB_SIZE;
}

/* Where a long list is spread out for the vector back ends. It starts zeroed. */
typedef struct pm_spread {
    float *row; /* all -inf between draws */
    void *workspace;
    int32_t capacity;
} pm_spread;

/* False if memory ran out. */
bool pm_spread_reserve(pm_spread *spread, int32_t width);
void pm_spread_free(pm_spread *spread);

/*
 * As pm_chooser_choose. `plan` has no logits, and its `vocab_size` need only cover the transcript.
 * A failure writes to neither `chosen` nor `drawn`.
 */
pm_status pm_draw_choice(const pm_plan *plan, pm_spread *spread, pm_choice *choices, size_t count,
                         size_t *chosen, pm_drawn *drawn, pm_error *error);

#endif
