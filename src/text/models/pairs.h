/*
 * The merges, by their pair of tokens. Merging spends its time waiting for these look-ups, so the
 * table is a perfect hash: one place to look, and no branch to mispredict. Each bucket of a few
 * pairs has a "pilot", chosen so that it sends them to free slots (as in PTHash).
 */
#ifndef PM_TEXT_MODELS_PAIRS_H
#define PM_TEXT_MODELS_PAIRS_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/hash.h"

/* The rank of a pair that does not merge. Real ranks are lower. */
enum { PM_NO_RANK = (1 << 24) - 1 };

typedef struct pm_merge {
    int32_t left, right, result;
    uint32_t rank;
} pm_merge;

typedef struct pm_pair_bucket {
    uint16_t pilot;
    uint16_t signatures; /* Of its pairs, or-ed together. */
} pm_pair_bucket;

typedef struct pm_pairs {
    pm_merge *slots; /* Empty ones have the rank PM_NO_RANK. */
    size_t n_slots;
    pm_pair_bucket *buckets;
    int bucket_bits;
} pm_pairs;

/* Fills a zeroed table. Of two merges of one pair, the later counts. Release it in any case. */
pm_status pm_pairs_build(pm_pairs *pairs, const pm_merge *merges, size_t count, pm_error *error);
void pm_pairs_release(pm_pairs *pairs);

/* Never 0 for a pair of tokens, which no pilot could move. */
static inline uint64_t pm_pair_hash(int32_t left, int32_t right)
{
    return ~((uint64_t)(uint32_t)left << 32 | (uint32_t)right) * PM_GOLDEN;
}

static inline uint16_t pm_pair_signature(uint64_t hash)
{
    return (uint16_t)(1 << (hash >> 32 & 15) | 1 << (hash >> 36 & 15));
}

static inline size_t pm_pairs_bucket(const pm_pairs *pairs, uint64_t hash)
{
    return hash >> (64 - pairs->bucket_bits);
}

static inline size_t pm_pairs_slot(const pm_pairs *pairs, uint64_t hash, uint64_t pilot)
{
    return (hash * (pilot * PM_GOLDEN | 1) >> 32) * pairs->n_slots >> 32;
}

/* The one slot that may hold a pair. */
static inline const pm_merge *pm_pairs_place(const pm_pairs *pairs, int32_t left, int32_t right)
{
    const uint64_t hash = pm_pair_hash(left, right);
    const pm_pair_bucket bucket = pairs->buckets[pm_pairs_bucket(pairs, hash)];
    /* Most absent pairs are sent to slot 0, which stays in the cache. */
    const size_t may_exist = -(size_t)((pm_pair_signature(hash) & ~bucket.signatures) == 0);
    return &pairs->slots[pm_pairs_slot(pairs, hash, bucket.pilot) & may_exist];
}

/* The rank of a pair, given its place. */
static inline uint32_t pm_merge_rank(const pm_merge *place, int32_t left, int32_t right)
{
    return place->rank |
           (-(uint32_t)((place->left != left) | (place->right != right)) & PM_NO_RANK);
}

/* The merge of a pair. If there is none, only its rank means anything. */
static inline pm_merge pm_pairs_find(const pm_pairs *pairs, int32_t left, int32_t right)
{
    pm_merge merge = *pm_pairs_place(pairs, left, right);
    merge.rank = pm_merge_rank(&merge, left, right);
    return merge;
}

#endif
