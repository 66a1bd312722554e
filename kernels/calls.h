/* The members of pm_kernels, which embed/device.h describes. */
#ifndef PM_KERNELS_CALLS_H
#define PM_KERNELS_CALLS_H

#include "embed/device.h"

#ifdef __cplusplus
extern "C" {
#endif

pm_status pm_cuda_check(pm_error *error);

size_t pm_cuda_mask_workspace(const pm_mask_args *args);
pm_status pm_cuda_mask(const pm_mask_args *args, void *workspace, void *stream, pm_error *error);

size_t pm_cuda_draw_workspace(const pm_draw_args *args);
pm_status pm_cuda_draw(const pm_mark *mark, const pm_draw_args *args, void *workspace, void *stream,
                       pm_error *error);

size_t pm_cuda_draft_workspace(const pm_draft_args *args);
pm_status pm_cuda_draft(const pm_draft_args *args, void *workspace, void *stream, pm_error *error);

extern const pm_engine_ops pm_cuda_engine;

#ifdef __cplusplus
}
#endif

#endif
