#include "text/models/pairs.h"

/* Buckets average at most 4 pairs, so only a file made to collide comes near the largest size. */
enum { MAX_BUCKET_SIZE = 32 };

typedef struct chain {
    uint32_t first, size; /* Indices into the merges, linked through `next`. */
} chain;

typedef struct builder {
    pm_pairs *pairs;
    const pm_merge *merges;
    chain *chains; /* By bucket. */
    uint32_t *next;
    bool *taken; /* By slot. */
} builder;

/* Goes backwards, to meet first the merge that counts. False if a bucket overflows. */
static bool fill_buckets(const builder *b, size_t count)
{
    for (uint32_t i = (uint32_t)count; i-- > 0;) {
        const pm_merge merge = b->merges[i];
        chain *home = &b->chains[pm_pairs_bucket(b->pairs, pm_pair_hash(merge.left, merge.right))];
        bool is_new = true;
        for (uint32_t seen = 0, at = home->first; seen < home->size; seen++, at = b->next[at])
            is_new &= b->merges[at].left != merge.left || b->merges[at].right != merge.right;
        if (!is_new)
            continue;
        b->next[i] = home->first;
        home->first = i;
        if (++home->size > MAX_BUCKET_SIZE)
            return false;
    }
    return true;
}

/* Takes the slots that `pilot` gives, if all are free. */
static bool try_pilot(const builder *b, const uint64_t *hashes, size_t size, uint32_t pilot)
{
    for (size_t i = 0; i < size; i++) {
        bool *taken = &b->taken[pm_pairs_slot(b->pairs, hashes[i], pilot)];
        if (*taken) {
            while (i-- > 0)
                b->taken[pm_pairs_slot(b->pairs, hashes[i], pilot)] = false;
            return false;
        }
        *taken = true;
    }
    return true;
}

static bool place_bucket(const builder *b, size_t index)
{
    const chain home = b->chains[index];
    uint64_t hashes[MAX_BUCKET_SIZE];
    for (uint32_t i = 0, at = home.first; i < home.size; i++, at = b->next[at])
        hashes[i] = pm_pair_hash(b->merges[at].left, b->merges[at].right);

    uint32_t pilot = 1;
    while (!try_pilot(b, hashes, home.size, pilot))
        if (++pilot > UINT16_MAX)
            return false;
    b->pairs->buckets[index].pilot = (uint16_t)pilot;
    for (uint32_t i = 0, at = home.first; i < home.size; i++, at = b->next[at]) {
        b->pairs->buckets[index].signatures |= pm_pair_signature(hashes[i]);
        b->pairs->slots[pm_pairs_slot(b->pairs, hashes[i], pilot)] = b->merges[at];
    }
    return true;
}

/* The largest buckets go first, while the table is still empty. */
static bool place_buckets(const builder *b)
{
    for (size_t i = 0; i < b->pairs->n_slots; i++)
        b->pairs->slots[i] = (pm_merge){.rank = PM_NO_RANK};
    for (uint32_t size = MAX_BUCKET_SIZE; size > 0; size--)
        for (size_t i = 0; i < (size_t)1 << b->pairs->bucket_bits; i++)
            if (b->chains[i].size == size && !place_bucket(b, i))
                return false;
    return true;
}

pm_status pm_pairs_build(pm_pairs *pairs, const pm_merge *merges, size_t count, pm_error *error)
{
    pairs->n_slots = count + count / 4 + 64;
    pairs->bucket_bits = pm_table_bits(count / 8);
    const size_t n_buckets = (size_t)1 << pairs->bucket_bits;
    pairs->slots = pm_table_alloc(pairs->n_slots * sizeof *pairs->slots);
    pairs->buckets = calloc(n_buckets, sizeof *pairs->buckets);
    const builder b = {pairs, merges, calloc(n_buckets, sizeof *b.chains),
                       calloc(count + 1, sizeof *b.next), calloc(pairs->n_slots, sizeof *b.taken)};

    pm_status status =
        pm_allocated(pairs->slots && pairs->buckets && b.chains && b.next && b.taken, error);
    if (status == PM_OK && !(fill_buckets(&b, count) && place_buckets(&b)))
        status = PM_FAIL(error, PM_ERR_LIMIT, "too many of the merges have the same hash");
    free(b.chains);
    free(b.next);
    free(b.taken);
    return status;
}

void pm_pairs_release(pm_pairs *pairs)
{
    free(pairs->slots);
    free(pairs->buckets);
}
