/* A profile's settings, resolved into plain data that can travel to a device. */
#ifndef PM_SCHEMES_MARK_H
#define PM_SCHEMES_MARK_H

#include "prf/prf.h"

#define PM_UNLIMITED INT32_MAX
#define PM_MAX_TABLE_SIZE (1 << 24)
#define PM_SOUND_TABLE_SIZE 256 /* in a smaller table, layers are too alike for the p-value */

/* Where a step looks for its context before marking: `deduplicate_contexts`. */
typedef enum pm_repeat_mode {
    PM_REPEATS_NONE,
    PM_REPEATS_SINGLE_TURN,
    PM_REPEATS_ALL
} pm_repeat_mode;

/* The settings that belong to some schemes only. Each scheme has rows for those that it reads. */
typedef struct pm_scheme_settings {
    double alpha;              /* key B's share of the steps */
    double mixing_probability; /* SGLang's: key A's share */

    /* SynthID's table. */
    const char *table; /* a device or a path; for the host only */
    uint64_t table_seed;
    int32_t table_size;
} pm_scheme_settings;

/* Marked text depends on these: a default may never change. */
#define PM_EVEN_MIXING 0.5
#define PM_SCHEME_DEFAULTS .alpha = 0.1, .mixing_probability = PM_EVEN_MIXING, .table_size = 65536

/* Everything that decides the mark. It holds keys: wipe each copy. */
typedef struct pm_mark {
    const struct pm_scheme *scheme; /* for the host only, as is `prf` */
    const pm_prf *prf;
    pm_prf_version version; /* that of `prf` */
    pm_scheme_settings settings;
    pm_key keys[2]; /* A and B; both are the profile's key, absorbed, unless `dual_key` */
    bool dual_key;
    int32_t context_width;
    pm_repeat_mode repeats;
    int32_t max_history;     /* positions searched for a repeat, or PM_UNLIMITED */
    int32_t opening_eighths; /* `opening_nats` times 8, rounded up */

    /* For the host only. The config owns these, and wipes them. */
    pm_key_list key_list; /* empty, or else `keys` hold its SHA-256 */
    void *derived;        /* what the scheme's `prepare` works out; it starts as zeros */
} pm_mark;

#endif
