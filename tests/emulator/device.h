/* What the emulator's runtime needs from its device. */
#ifndef PM_EMULATOR_DEVICE_H
#define PM_EMULATOR_DEVICE_H

#include "emulator.h"

enum { DEVICE_WARP = 32, DEVICE_MAX_THREADS = 1024, DEVICE_MAX_SHARED = 48 << 10 };

/* Runs every block of a launch. A deadlock is reported, and aborts the process. */
void device_run(const emulator_launch *launch);

#endif
