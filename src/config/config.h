/* A config from the inside. */
#ifndef PM_CONFIG_CONFIG_H
#define PM_CONFIG_CONFIG_H

#include "sampling/params.h"
#include "schemes/scheme.h"

#include <philomark/config.h>
#include <philomark/sampling.h>

#define PM_MAX_CONFIG_BYTES (1 << 20)
#define PM_MAX_CONFIG_DEPTH 16
#define PM_MAX_PROFILES 1024
#define PM_MAX_STRIP_IDS 4096

/* Where a key comes from. */
typedef struct pm_key_source {
    const pm_setting *setting; /* NULL until one is given */
    const char *where;         /* a file or a variable; NULL for an inline key */
    size_t line;               /* in the config; 0 for an override */
    bool is_decimal;           /* a raw key that was written without 0x */
} pm_key_source;

/* Every setting, as table.c lists them. What it points to belongs to the config. */
typedef struct pm_profile {
    pm_scheme_settings for_scheme; /* first, so that a scheme's offsets hold for a profile too */
    const char *name;
    pm_key_source source, source_b;
    const char *key_label;
    bool key_label_is_empty; /* and so it has its default */
    int32_t algorithm;       /* for pm_scheme_at */
    int32_t prf;             /* for pm_prf_at */
    int32_t context_width;
    int32_t repeats;
    int32_t max_history;
    double opening_nats; /* NaN if it is not set */
    pm_sampling_params sampling;
    const char *tokenizer;
    bool deduplicate_scores;
    pm_id_set strip;
    const char *exclusions;

    /* Alike in all profiles of a ring. */
    double p_value_threshold;
    int32_t min_scored_tokens;
    bool repair_text;
    const char *active;

    pm_key key;   /* before keys A and B are derived; of a list, its SHA-256 */
    pm_key key_b; /* if `source_b` gave one */
    pm_key_list key_list;
    pm_mark mark; /* follows from the above */
} pm_profile;

struct pm_config {
    pm_profile *profiles;
    size_t n_profiles;
    size_t active;
    struct pm_chunk *chunks; /* what pm_config_allocate gave out */
    pm_config *origin;       /* another config that these profiles point into, or NULL */
    size_t n_users;          /* changed atomically */
};

/* The active profile's mark. NULL if `config` is. */
const pm_mark *pm_config_mark(const pm_config *config);

/*
 * Finds the profile to mark with: the one of that name, or for NULL the active one. Fails if
 * `config` is NULL, or if we only detect that profile's mark.
 */
pm_status pm_config_marking_profile(const pm_config *config, const char *name,
                                    const pm_profile **profile, pm_error *error);

/* False if the profile leaves `opening_nats` unset, which is not the same as 0. */
bool pm_profile_sets_opening(const pm_profile *profile);

/* Copies the profile's mark, with an opening of `default_nats` if it sets none. Wipe the copy. */
void pm_profile_copy_mark(const pm_profile *profile, int32_t default_nats, pm_mark *mark);

/* In a ring of several schemes, a profile inherits settings that are meant for the others. */
void pm_profile_drop_inherited(pm_profile *profile);

/* Works out `mark` from the rest of a profile whose keys are loaded. */
pm_status pm_profile_resolve(pm_config *config, pm_profile *profile, pm_error *error);

/* Keeps the config alive until one more call of pm_config_destroy. */
pm_config *pm_config_retain(const pm_config *config);

/* The index of the profile with this name, or n_profiles. */
size_t pm_config_find(const pm_config *config, const char *name);

/* Zeroed memory that is wiped and freed with the config, or NULL. */
void *pm_config_allocate(pm_config *config, size_t size);

#endif
