/* The CUDA back end, as the rest of the library sees it. */
#ifndef PM_EMBED_DEVICE_H
#define PM_EMBED_DEVICE_H

#include "embed/engine.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Arguments arrive checked and completed, with at least one row, and with a workspace of at least
 * the size asked for, at any alignment. The size functions may read only shapes, not pointers, and
 * a size must also serve every call with fewer rows.
 */
typedef struct pm_kernels {
    pm_status (*check)(pm_error *error); /* that the current GPU can run them; this is slow */
    size_t (*mask_workspace)(const pm_mask_args *args);
    pm_status (*mask)(const pm_mask_args *args, void *workspace, void *stream, pm_error *error);
    size_t (*draw_workspace)(const pm_draw_args *args);
    pm_status (*draw)(const pm_mark *mark, const pm_draw_args *args, void *workspace, void *stream,
                      pm_error *error);
    size_t (*draft_workspace)(const pm_draft_args *args);
    pm_status (*draft)(const pm_draft_args *args, void *workspace, void *stream, pm_error *error);
    const pm_engine_ops *engine;
} pm_kernels;

/* The kernels, or NULL and the reason if this build or this machine cannot run them. */
const pm_kernels *pm_cuda_kernels(pm_error *error);

#ifdef __cplusplus
}
#endif

#endif
