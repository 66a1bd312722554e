/* The filtered draw of the vector back ends. */
#ifndef PM_SAMPLING_TILED_DRAW_H
#define PM_SAMPLING_TILED_DRAW_H

#include "sampling/tiles.h"

/* As pm_scalar_draw, with a workspace of pm_tiled_row_workspace bytes. */
pm_row_status pm_tiled_draw(const pm_passes *passes, const pm_plan *plan, void *workspace,
                            pm_drawn *drawn);

#endif
