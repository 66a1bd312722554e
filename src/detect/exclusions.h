/* Exclusions: a set of salted hashes of (context, token) pairs, and its file. */
#ifndef PM_DETECT_EXCLUSIONS_H
#define PM_DETECT_EXCLUSIONS_H

#include "base/files.h"
#include "config/config.h"

#define PM_MAX_EXCLUSIONS ((size_t)1 << 27)

/* What the hashes mean. */
typedef struct pm_exclusions_header {
    int32_t context_width;
    uint64_t salt;
    uint8_t tokenizer[PM_DIGEST_SIZE]; /* zeros if none was named */
} pm_exclusions_header;

typedef struct pm_exclusions {
    pm_exclusions_header header;
    uint64_t *pairs;  /* ascending */
    uint32_t *starts; /* for each value of a pair's top bits, where those pairs begin */
    int shift;        /* leaves those bits */
} pm_exclusions;

/* The digest by which exclusions know the profile's tokenizer; zeros if it names none. */
pm_status pm_exclusions_tokenizer(const pm_profile *profile, uint8_t digest[PM_DIGEST_SIZE],
                                  pm_error *error);

/* Sorts `pairs`, which are distinct, and writes the file. */
pm_status pm_exclusions_write(const char *path, const pm_exclusions_header *header, uint64_t *pairs,
                              size_t count, pm_error *error);

/* Fills a zeroed set, which must be released even on failure. */
pm_status pm_exclusions_read(const char *path, pm_exclusions *set, pm_error *error);
void pm_exclusions_release(pm_exclusions *set);

/* Fails unless the set was learned with the profile's width and tokenizer. */
pm_status pm_exclusions_check(const pm_exclusions *set, const pm_profile *profile, pm_error *error);

/* For pm_scoring_exclude. */
static inline bool pm_exclusions_hold(const void *exclusions, uint64_t pair)
{
    const pm_exclusions *set = exclusions;
    const uint32_t *bucket = &set->starts[pair >> set->shift];
    for (uint32_t i = bucket[0]; i < bucket[1]; i++)
        if (set->pairs[i] == pair)
            return true;
    return false;
}

#endif
