/* The table of settings. Reading, describing, exporting and fingerprinting all follow it. */
#ifndef PM_CONFIG_TABLE_H
#define PM_CONFIG_TABLE_H

#include "config/config.h"

/* How a setting is written, and what it is in a pm_profile. */
typedef enum pm_setting_type {
    PM_TYPE_KEY,      /* the key itself */
    PM_TYPE_TEXT,     /* const char * */
    PM_TYPE_PATH,     /* const char *, made absolute */
    PM_TYPE_CHOICE,   /* int32_t, an index into `choices` */
    PM_TYPE_INTEGER,  /* int32_t, from `low` to `high` */
    PM_TYPE_REAL,     /* double, from `low` to `high`; NaN if it is not set */
    PM_TYPE_FLOAT,    /* float, which pm_sampling_fault checks */
    PM_TYPE_FLAG,     /* bool */
    PM_TYPE_IDS,      /* pm_id_set */
    PM_TYPE_SAMPLING, /* a mapping of pm_sampling_table */
    PM_TYPE_PROFILES  /* a list of mappings of pm_config_table */
} pm_setting_type;

enum {
    PM_NULLABLE = 1 << 0,   /* null means absent or, for an integer, PM_UNLIMITED */
    PM_RING_WIDE = 1 << 1,  /* allowed at the top level only */
    PM_KEY_SOURCE = 1 << 2, /* one of the ways to give a key */
    PM_SECRET = 1 << 3,     /* a key source that holds a secret, not a raw key */
    PM_KEY_LABEL = 1 << 4,  /* applies to secrets only */
    PM_DETECTS = 1 << 5,    /* can change a detection result */
    PM_VLLM = 1 << 6,       /* part of vLLM's config */
    PM_IGNORED = 1 << 7,    /* concerns vLLM's engine only: checked, then dropped */
    PM_OPEN_RANGE = 1 << 8  /* a real that can be neither `low` nor `high` */
};

typedef struct pm_setting {
    const char *name; /* NULL ends a table */
    pm_setting_type type;
    unsigned flags;
    size_t offset; /* in pm_profile */
    int32_t low, high;
    const char *const *choices; /* NULL ends them */
} pm_setting;

/* Functions, because sanitizers export a symbol of their own for each external variable. */
const pm_setting *pm_config_table(void);
const pm_setting *pm_sampling_table(void);

pm_profile pm_default_profile(void);
const char *pm_algorithm_name(const pm_profile *profile);

/* The setting with this name, or NULL. */
const pm_setting *pm_setting_find(const pm_setting *table, const char *name);

/* The setting whose name is the fewest edits away. */
const pm_setting *pm_setting_nearest(const pm_setting *table, const char *name);

#endif
