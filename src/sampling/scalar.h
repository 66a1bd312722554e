/* The plain reference that every other back end is held to. */
#ifndef PM_SAMPLING_SCALAR_H
#define PM_SAMPLING_SCALAR_H

#include "sampling/plan.h"

size_t pm_scalar_workspace(int32_t vocab_size);

/* As pm_draw_row, for a plan whose transcript is known to fit the vocabulary. */
pm_row_status pm_scalar_draw(const pm_plan *plan, void *workspace, pm_drawn *drawn)
    __attribute__((nonnull(2)));

#endif
