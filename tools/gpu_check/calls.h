/* The stateless calls, made on either side of a mirror with a workspace of their own. */
#ifndef PM_GPU_CHECK_CALLS_H
#define PM_GPU_CHECK_CALLS_H

#include "mirror.h"

/* `args` point to the host's side. A GPU call waits for its result. A draw returns false if the CPU
 * reports a failed row. */
void mask_on(pm_backend backend, const mirror *m, pm_mask_args args);
bool draw_on(pm_backend backend, const mirror *m, const pm_config *config, pm_draw_args args);
void draft_on(pm_backend backend, const mirror *m, pm_draft_args args);

/*
 * Draws once by the reference and `times` times on the GPU. It frees the mirror and the config.
 * Returns false if a row failed, as it may have on both sides alike.
 */
bool compare_draws(mirror *m, pm_config *config, pm_draw_args args, int times);

/* The same, once, for rows that must all be drawn. */
void compare_sound_draws(mirror *m, pm_config *config, pm_draw_args args);

#endif
