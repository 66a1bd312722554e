/* A row of a table of settings. A config is read, described, exported and hashed by such rows. */
#ifndef PM_BASE_SETTING_H
#define PM_BASE_SETTING_H

#include "base/portable.h"

/* A set of token ids, in ascending order. */
typedef struct pm_id_set {
    const int32_t *ids;
    size_t count;
} pm_id_set;

/* How a setting is written, and the type of the member that holds it. */
typedef enum pm_setting_type {
    PM_TYPE_KEY,      /* pm_key */
    PM_TYPE_KEY_LIST, /* pm_key_list */
    PM_TYPE_TEXT,     /* const char * */
    PM_TYPE_PATH,     /* const char *, made absolute unless it is one of `choice` */
    PM_TYPE_CHOICE,   /* int32_t, an index for `choice` */
    PM_TYPE_INTEGER,  /* int32_t, from `low` to `high` */
    PM_TYPE_SEED,     /* uint64_t */
    PM_TYPE_REAL,     /* double, from `low` to `high`; NaN if it is not set */
    PM_TYPE_FLOAT,    /* float, which pm_sampling_fault checks */
    PM_TYPE_FLAG,     /* bool */
    PM_TYPE_IDS,      /* pm_id_set */
    PM_TYPE_SAMPLING, /* a mapping of sampling settings */
    PM_TYPE_PROFILES  /* a list of mappings of a profile's settings */
} pm_setting_type;

enum {
    PM_NULLABLE = 1 << 0,   /* null means absent or, for an integer, PM_UNLIMITED */
    PM_RING_WIDE = 1 << 1,  /* allowed at the top level only */
    PM_KEY_SOURCE = 1 << 2, /* one of the ways to give a key */
    PM_SECRET = 1 << 3,     /* a key source that holds a secret, not a raw key */
    PM_KEY_LABEL = 1 << 4,  /* applies to secrets only */
    PM_VLLM = 1 << 5,       /* part of vLLM's config */
    PM_IGNORED = 1 << 6,    /* concerns vLLM's engine only: checked, then dropped */
    PM_OPEN_RANGE = 1 << 7, /* a real that can be neither `low` nor `high` */

    /* It can change a detection result, so the fingerprint covers it unless it has its default. */
    PM_DETECTS = 1 << 8,
    /* Hashed even at its default. On a new setting, this would change every fingerprint. */
    PM_ALWAYS_HASHED = 1 << 9,

    PM_MINUS_ONE_IS_ZERO = 1 << 10, /* an integer that other tools turn off with -1 */
    PM_KEY_B = 1 << 11,             /* a key source of SGLang's second key */
    PM_LIST_SOURCE = 1 << 12        /* a key source that holds a list */
};

typedef struct pm_setting {
    const char *name; /* NULL ends an array of rows */
    pm_setting_type type;
    unsigned flags;
    size_t offset, size; /* of the member */
    int32_t low, high;
    const char *(*choice)(size_t index); /* NULL past the last */
} pm_setting;

#define PM_MEMBER(type, member)                                                                    \
    .offset = offsetof(type, member), .size = sizeof(__typeof__(((type *)0)->member))
#define PM_RANGE(first, last) .low = (first), .high = (last)

#endif
