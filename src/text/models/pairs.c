#include "text/models/pairs.h"

#include "base/arena.h"

/* Buckets average at most 4 pairs, so only a file made to collide comes near the largest size. */
enum { MAX_BUCKET_SIZE = 32 };

/* Only hashes move while the pilots are sought. No two pairs have the same one. */
typedef struct builder {
    pm_pairs *pairs;
    size_t n_buckets;
    uint64_t *hashes; /* Sorted by bucket. */
    uint32_t *starts; /* By bucket, and one more: where its hashes start. */
    uint32_t *order;  /* The buckets, largest first: they need a table that is still empty. */
    bool *taken;      /* By slot. */
} builder;

static void lay_out(builder *b, size_t count, pm_arena *arena)
{
    b->hashes = pm_arena_take(arena, count, sizeof *b->hashes);
    b->starts = pm_arena_take(arena, b->n_buckets + 1, sizeof *b->starts);
    b->order = pm_arena_take(arena, b->n_buckets, sizeof *b->order);
    b->taken = pm_arena_take(arena, b->pairs->n_slots, sizeof *b->taken);
}

static uint64_t hash_of(pm_merge merge)
{
    return pm_pair_hash(merge.left, merge.right);
}

static void sort_hashes(const builder *b, const pm_merge *merges, size_t count)
{
    memset(b->starts, 0, (b->n_buckets + 1) * sizeof *b->starts);
    for (size_t i = 0; i < count; i++)
        b->starts[pm_pairs_bucket(b->pairs, hash_of(merges[i]))]++;
    for (size_t i = 0; i < b->n_buckets; i++)
        b->starts[i + 1] += b->starts[i];
    for (size_t i = 0; i < count; i++)
        b->hashes[--b->starts[pm_pairs_bucket(b->pairs, hash_of(merges[i]))]] = hash_of(merges[i]);
}

static size_t room_in(const builder *b, size_t bucket)
{
    return MAX_BUCKET_SIZE - PM_MIN(b->starts[bucket + 1] - b->starts[bucket], MAX_BUCKET_SIZE);
}

static void sort_buckets(const builder *b)
{
    uint32_t starts[MAX_BUCKET_SIZE + 2] = {0};
    for (size_t i = 0; i < b->n_buckets; i++)
        starts[room_in(b, i) + 1]++;
    for (size_t i = 0; i < MAX_BUCKET_SIZE; i++)
        starts[i + 1] += starts[i];
    for (size_t i = 0; i < b->n_buckets; i++)
        b->order[starts[room_in(b, i)]++] = (uint32_t)i;
}

/* Takes the slots that `pilot` gives, if all are free. A first look tells most, with one branch. */
static bool try_pilot(const pm_pairs *pairs, bool *taken, const uint64_t *hashes, size_t size,
                      uint32_t pilot)
{
    bool any = false;
    for (size_t i = 0; i < size; i++)
        any |= taken[pm_pairs_slot(pairs, hashes[i], pilot)];
    if (any)
        return false;
    for (size_t i = 0; i < size; i++) {
        const size_t slot = pm_pairs_slot(pairs, hashes[i], pilot);
        if (taken[slot]) {
            while (i-- > 0)
                taken[pm_pairs_slot(pairs, hashes[i], pilot)] = false;
            return false;
        }
        taken[slot] = true;
    }
    return true;
}

static bool find_pilot(const builder *b, size_t index)
{
    pm_pair_bucket bucket = {.pilot = 1};
    uint64_t hashes[MAX_BUCKET_SIZE + 1];
    size_t size = 0;
    for (size_t at = b->starts[index]; at < b->starts[index + 1]; at++) {
        size_t same = 0;
        hashes[size] = b->hashes[at];
        while (hashes[same] != hashes[size])
            same++;
        bucket.signatures |= pm_pair_signature(hashes[size]);
        if (same == size && ++size > MAX_BUCKET_SIZE)
            return false;
    }
    while (!try_pilot(b->pairs, b->taken, hashes, size, bucket.pilot))
        if (++bucket.pilot == 0)
            return false;
    b->pairs->buckets[index] = bucket;
    return true;
}

static bool fill(const builder *b, const pm_merge *merges, size_t count)
{
    pm_pairs *pairs = b->pairs;
    sort_hashes(b, merges, count);
    sort_buckets(b);
    memset(b->taken, false, pairs->n_slots);
    for (size_t i = 0; i < b->n_buckets; i++)
        if (!find_pilot(b, b->order[i]))
            return false;

    for (size_t i = 0; i < pairs->n_slots; i++)
        pairs->slots[i] = (pm_merge){.rank = PM_NO_RANK};
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = hash_of(merges[i]);
        const uint16_t pilot = pairs->buckets[pm_pairs_bucket(pairs, hash)].pilot;
        pairs->slots[pm_pairs_slot(pairs, hash, pilot)] = merges[i];
    }
    return true;
}

pm_status pm_pairs_build(pm_pairs *pairs, const pm_merge *merges, size_t count, pm_error *error)
{
    pairs->n_slots = count + count / 4 + 64;
    pairs->bucket_bits = pm_table_bits(count / 8);
    builder b = {.pairs = pairs, .n_buckets = (size_t)1 << pairs->bucket_bits};
    pairs->slots = pm_table_alloc(pairs->n_slots * sizeof *pairs->slots);
    pairs->buckets = pm_table_alloc(b.n_buckets * sizeof *pairs->buckets);
    pm_arena arena = {0};
    lay_out(&b, count, &arena);
    arena = (pm_arena){.block = pm_table_alloc(pm_arena_size(&arena))};
    lay_out(&b, count, &arena);

    pm_status status = pm_allocated(pairs->slots && pairs->buckets && arena.block, error);
    if (status == PM_OK && !fill(&b, merges, count))
        status = PM_FAIL(error, PM_ERR_LIMIT, "too many of the merges have the same hash");
    free(arena.block);
    return status;
}

void pm_pairs_release(pm_pairs *pairs)
{
    free(pairs->slots);
    free(pairs->buckets);
}
