/* Groups from the inside. group_set.c finds them by name, and group.c counts their texts. */
#ifndef PM_DETECT_GROUP_H
#define PM_DETECT_GROUP_H

#include "base/siphash.h"
#include "detect/unit_table.h"
#include "detect/verdict.h"

struct pm_group_set {
    /* Fixed, since other threads read them. */
    pm_config *config;
    pm_siphash_salt salt;

    size_t memory, max_memory;
    size_t n_groups;
    pm_group *first, *last;
    pm_group **buckets; /* by the hash of the name */
    size_t n_buckets;   /* 0, or a power of two */
};

/* A group under one profile. */
typedef struct pm_group_account {
    pm_unit_table units;
    pm_sums given, repaired; /* a text that repair leaves alone counts in both */
} pm_group_account;

struct pm_group {
    pm_group_set *set;
    pm_group *next;           /* in the order of their making */
    pm_group *next_in_bucket; /* of the set */
    pm_slice name;            /* it follows the accounts */
    size_t n_texts;
    bool has_repairs;
    pm_group_account accounts[]; /* by profile */
};

/* Fails if the set may not allocate a block of this size, beside all that it has. */
pm_status pm_group_set_afford(const pm_group_set *set, size_t size, pm_error *error);

/* Notes that a block has replaced a smaller one, or for an `old_size` of 0, none. */
void pm_group_set_charge(pm_group_set *set, size_t old_size, size_t new_size);

#endif
