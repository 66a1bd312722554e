/* Drawing one row on the CPU, with the instruction set that is asked for. */
#ifndef PM_SAMPLING_DISPATCH_H
#define PM_SAMPLING_DISPATCH_H

#include "sampling/tiles.h"

/* NULL unless `backend` is an instruction set that can run here. */
const pm_passes *pm_passes_of(pm_backend backend);

/* Whether `backend` is the scalar one, or an instruction set that this processor has. */
bool pm_cpu_runs(pm_backend backend);

/* The bytes that pm_draw_row needs, at any alignment and with any contents. */
size_t pm_draw_row_workspace(int32_t vocab_size);

/* `backend` is resolved and not CUDA. A failure does not write to `drawn`. */
pm_row_status pm_draw_row(pm_backend backend, const pm_plan *plan, void *workspace,
                          pm_drawn *drawn);

/*
 * Draws from `choices` at the plan's temperature, and fills in every probability. The plan's
 * logits, filters and penalties are not read. False, with nothing written, unless the largest logit
 * is finite.
 */
bool pm_draw_list(pm_backend backend, const pm_plan *plan, pm_choice *choices, size_t count,
                  size_t *chosen, pm_drawn *drawn);

#endif
