/* Choosing a back end, and drawing one row with a CPU one. */
#ifndef PM_SAMPLING_DISPATCH_H
#define PM_SAMPLING_DISPATCH_H

#include "embed/rows.h"

/* Replaces PM_BACKEND_AUTO by what it stands for, and checks that the result can run. */
pm_status pm_backend_resolve(pm_backend *backend, pm_error *error);

/* The bytes that pm_draw_row needs, at any alignment and with any contents. */
size_t pm_draw_row_workspace(int32_t vocab_size);

/* `backend` is resolved and not CUDA. A failure does not write to `drawn`. */
pm_row_status pm_draw_row(pm_backend backend, const pm_plan *plan, void *workspace,
                          pm_drawn *drawn);

#endif
