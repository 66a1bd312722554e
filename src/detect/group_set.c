/* A set of groups: their names, their order, and the limit on the memory that they share. */
#include "detect/group.h"

#include "base/sized.h"
#include "detect/detector.h"
#include "detect/evidence.h"

#include <openssl/rand.h>

#define DEFAULT_MAX_MEMORY ((size_t)1 << 30)

/* What malloc keeps beside a block, at most. It matters where groups are many and small. */
#define BLOCK_OVERHEAD 24

pm_status pm_group_set_afford(const pm_group_set *set, size_t size, pm_error *error)
{
    if (size + BLOCK_OVERHEAD <= set->max_memory - set->memory)
        return PM_OK;
    return PM_FAIL(error, PM_ERR_LIMIT, "groups need more memory than their limit of %zu bytes",
                   set->max_memory);
}

void pm_group_set_charge(pm_group_set *set, size_t old_size, size_t new_size)
{
    set->memory += new_size - old_size + (old_size ? 0 : BLOCK_OVERHEAD);
}

pm_status pm_group_set_create(const pm_detector *detector, const pm_group_set_options *options,
                              pm_group_set **set, pm_error *error)
{
    pm_group_set_options chosen = PM_GROUP_SET_OPTIONS_INIT;
    if (set)
        *set = NULL;
    if (!detector || !set)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "detector or set is NULL");
    if (options)
        PM_TRY(PM_READ_SIZED(pm_group_set_options, &chosen, options, error));
    pm_siphash_salt salt;
    if (RAND_bytes((uint8_t *)&salt, sizeof salt) != 1)
        return PM_FAIL(error, PM_ERR_IO, "OpenSSL gave no random bytes for the groups' salt");

    *set = malloc(sizeof **set);
    if (!*set)
        return pm_fail_memory(error);
    **set = (pm_group_set){
        .config = pm_config_retain(pm_detector_config(detector)),
        .salt = salt,
        .max_memory = chosen.max_memory ? chosen.max_memory : DEFAULT_MAX_MEMORY,
    };
    return PM_OK;
}

void pm_group_set_destroy(pm_group_set *set)
{
    if (!set)
        return;
    for (pm_group *group = set->first, *next; group; group = next) {
        next = group->next;
        for (size_t i = 0; i < set->config->n_profiles; i++)
            free(group->accounts[i].units.slots);
        free(group);
    }
    free(set->buckets);
    pm_config_destroy(set->config);
    free(set);
}

pm_status pm_group_set_examine(const pm_group_set *set, pm_detector *detector,
                               const pm_sequence *given, const pm_sequence *repaired,
                               size_t n_sequences, pm_group_evidence *evidence, pm_error *error)
{
    if (!set || !detector || !evidence)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "set, detector or evidence is NULL");
    if (pm_detector_config(detector) != set->config)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "the set was made for another config's detector");
    return pm_evidence_gather(set->salt, detector, given, repaired, n_sequences, evidence, error);
}

static pm_group **bucket_of(const pm_group_set *set, pm_slice name)
{
    return &set->buckets[pm_siphash(set->salt, name) & (set->n_buckets - 1)];
}

static void put_in_bucket(const pm_group_set *set, pm_group *group)
{
    pm_group **bucket = bucket_of(set, group->name);
    group->next_in_bucket = *bucket;
    *bucket = group;
}

static pm_status double_buckets(pm_group_set *set, pm_error *error)
{
    const size_t n_buckets = PM_MAX(2 * set->n_buckets, 1), size = n_buckets * sizeof(pm_group *);
    PM_TRY(pm_group_set_afford(set, size, error));
    pm_group **buckets = calloc(1, size);
    if (!buckets)
        return pm_fail_memory(error);
    pm_group_set_charge(set, set->n_buckets * sizeof(pm_group *), size);
    free(set->buckets);
    set->buckets = buckets;
    set->n_buckets = n_buckets;
    for (pm_group *group = set->first; group; group = group->next)
        put_in_bucket(set, group);
    return PM_OK;
}

static pm_status make_group(pm_group_set *set, pm_slice name, pm_group **made, pm_error *error)
{
    if (set->n_groups == set->n_buckets)
        PM_TRY(double_buckets(set, error));
    const size_t head = sizeof(pm_group) + set->config->n_profiles * sizeof(pm_group_account);
    PM_TRY(pm_group_set_afford(set, head + name.size, error));
    pm_group *group = calloc(1, head + name.size);
    if (!group)
        return pm_fail_memory(error);
    pm_group_set_charge(set, 0, head + name.size);
    group->set = set;
    group->name = (pm_slice){memcpy((char *)group + head, name.data, name.size), name.size};

    put_in_bucket(set, group);
    *(set->last ? &set->last->next : &set->first) = group;
    set->last = *made = group;
    set->n_groups++;
    return PM_OK;
}

pm_status pm_group_set_find(pm_group_set *set, const char *name, size_t size, pm_group **group,
                            pm_error *error)
{
    if (!set || !group || (!name && size))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "set, name or group is NULL");
    const pm_slice wanted = {name ? name : "", size};
    *group = set->n_buckets ? *bucket_of(set, wanted) : NULL;
    while (*group && !pm_slice_equal((*group)->name, wanted))
        *group = (*group)->next_in_bucket;
    return *group ? PM_OK : make_group(set, wanted, group, error);
}

const pm_group *pm_group_set_next(const pm_group_set *set, const pm_group *group)
{
    if (!set)
        return NULL;
    return group ? group->next : set->first;
}
