/* The bytes of one file, unpacked if it is gzip or zstd. */
#ifndef PM_INPUT_DECOMPRESSOR_H
#define PM_INPUT_DECOMPRESSOR_H

#include "input/stored_file.h"

typedef struct pm_decompressor pm_decompressor;

/* If the file ends before its time, `fault` gets the reason. NULL if memory ran out. */
pm_decompressor *pm_decompressor_create(pm_stored_file *source, pm_error *fault);
void pm_decompressor_destroy(pm_decompressor *file);

/* Returns some bytes as soon as there are any, and 0 at the end or after a fault. */
size_t pm_decompressor_read(pm_decompressor *file, char *out, size_t room);

/* Whether there is something to read, or will be within that time. Only a pipe can say no. */
bool pm_decompressor_is_ready(const pm_decompressor *file, int milliseconds);

/* How many bytes of the file, as stored, have been used. */
uint64_t pm_decompressor_position(const pm_decompressor *file);

#endif
