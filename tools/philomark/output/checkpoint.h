/* How far a scan has come, and the file beside its output that keeps this for --resume. */
#ifndef PM_OUTPUT_CHECKPOINT_H
#define PM_OUTPUT_CHECKPOINT_H

#include "output/verdict_counts.h"

#include <philomark/config.h>

typedef struct pm_checkpoint {
    char config[PM_FINGERPRINT_SIZE]; /* Digests, in hex, of what decides the results. */
    char options[PM_FINGERPRINT_SIZE];
    char inputs[PM_FINGERPRINT_SIZE];
    uint64_t records;   /* As cut: a chat counts once. */
    uint64_t input_crc; /* CRC-32 of those records. */
    uint64_t output_bytes;
    uint64_t output_crc;
    pm_tally tally;
} pm_checkpoint;

/* Replaces the file in one step, by way of `path`.tmp. */
pm_status pm_checkpoint_save(const pm_checkpoint *checkpoint, const char *path, pm_error *error);

/* PM_ERR_STATE if there is no such file. */
pm_status pm_checkpoint_load(pm_checkpoint *checkpoint, const char *path, pm_error *error);

#endif
