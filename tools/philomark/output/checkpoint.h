/* How far a scan has come, and the file beside its output that keeps this for --resume. */
#ifndef PM_OUTPUT_CHECKPOINT_H
#define PM_OUTPUT_CHECKPOINT_H

#include "output/verdict_counts.h"

#include <philomark/config.h>

#include <stdbool.h>

#define PM_CHECKPOINT_FORMAT "philomark-resume"

/* In version 1, `input_crc` also covered the wording of some errors. */
enum { PM_CHECKPOINT_VERSION = 2 };

/* How many inputs, and what records, lie before some input. */
typedef struct pm_scan_place {
    uint64_t inputs;
    uint64_t records;
    uint64_t input_crc;
} pm_scan_place;

typedef struct pm_checkpoint {
    uint64_t version;
    bool is_rescan; /* The results are in a draft, which replaces the output once it is whole. */
    char config[PM_FINGERPRINT_SIZE]; /* Digests, in hex, of what decides the results. */
    char options[PM_FINGERPRINT_SIZE];
    char inputs[PM_FINGERPRINT_SIZE];
    uint64_t records;       /* A chat counts once. */
    uint64_t input_crc;     /* CRC-32 of their bytes. */
    pm_scan_place document; /* The latest that was begun; zero if the file lacks it. */
    uint64_t output_bytes;
    uint64_t output_crc;
    pm_verdict_counts counts;
} pm_checkpoint;

/* Replaces the file in one step. */
pm_status pm_checkpoint_save(const pm_checkpoint *checkpoint, const char *path, pm_error *error);

/* PM_ERR_STATE if there is no such file. */
pm_status pm_checkpoint_load(pm_checkpoint *checkpoint, const char *path, pm_error *error);

#endif
