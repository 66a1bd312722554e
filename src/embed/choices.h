/* A chooser's draw: from the list as it is, or through a row if the request has filters. */
#ifndef PM_EMBED_CHOICES_H
#define PM_EMBED_CHOICES_H

#include "sampling/list.h"

/* Where a list is spread out over a row, for the filters. It starts zeroed. */
typedef struct pm_spread {
    float *row; /* all -inf between draws */
    void *workspace;
    int32_t capacity;
} pm_spread;

/* Whether the distribution is anything but the softmax of the logits at some temperature. */
bool pm_needs_row(const pm_sampling_params *sampling);

/* False if memory ran out. */
bool pm_spread_reserve(pm_spread *spread, int32_t width);
void pm_spread_free(pm_spread *spread);

/*
 * As pm_chooser_choose. `plan` has no logits, and its `vocab_size` need only cover the transcript.
 * A failure writes to neither `chosen` nor `drawn`.
 */
pm_status pm_draw_choice(pm_plan plan, pm_spread *spread, pm_choice *choices, size_t count,
                         size_t *chosen, pm_drawn *drawn, pm_error *error);

#endif
