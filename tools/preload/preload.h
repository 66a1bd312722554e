/*
 * The library that `philomark exec` preloads. start.c runs in the program and in each process that
 * it starts; hooks.c defines functions of llama.cpp, which the loader then prefers to the real
 * ones.
 */
#ifndef PM_PRELOAD_PRELOAD_H
#define PM_PRELOAD_PRELOAD_H

#include "llama/marker.h"

/* Stops the process if no marker can be made, as it would otherwise go on unmarked. */
pm_llama_sampler *pm_preload_marker(const pm_llama_draw *draw);

/* The function that a hook hides. Stops the process if there is none. */
void *pm_preload_original(const char *name);

/* Writes a warning to standard error, unless this very string has been written. */
void pm_preload_warn_once(const char *message);

#endif
