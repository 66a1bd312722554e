/* Drawing one row on the CPU, with the instruction set that is asked for. */
#ifndef PM_SAMPLING_DISPATCH_H
#define PM_SAMPLING_DISPATCH_H

#include "sampling/plan.h"

/* Whether `backend` is the scalar one, or an instruction set that this processor has. */
bool pm_cpu_runs(pm_backend backend);

/* The bytes that pm_draw_row needs, at any alignment and with any contents. */
size_t pm_draw_row_workspace(int32_t vocab_size);

/* `backend` is resolved and not CUDA. A failure does not write to `drawn`. */
pm_row_status pm_draw_row(pm_backend backend, const pm_plan *plan, void *workspace,
                          pm_drawn *drawn);

#endif
