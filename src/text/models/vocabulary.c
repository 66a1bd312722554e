#include "text/models/vocabulary.h"
#include "base/hash.h"

/* Most spellings are short enough to be their own key, so one read of memory finds them. */
typedef struct pm_vocabulary_slot {
    uint64_t key;
    uint32_t offset; /* Of the spelling. */
    int32_t id;      /* PM_NO_ID in an empty slot. */
} slot;

enum { LONG_SIZE = 8 };

bool pm_vocabulary_init(pm_vocabulary *vocabulary, size_t count)
{
    enum { TYPICAL_SIZE = 12 };
    vocabulary->n_slots = 2 * count + 1;
    vocabulary->slots = pm_table_alloc(vocabulary->n_slots * sizeof(slot));
    if (!vocabulary->slots)
        return false;
    memset(vocabulary->slots, PM_NO_ID, vocabulary->n_slots * sizeof(slot));
    return PM_TABLE_RESERVE(vocabulary->entries, count + 1) &&
           pm_buffer_reserve(&vocabulary->spellings, TYPICAL_SIZE * count + 1);
}

void pm_vocabulary_release(pm_vocabulary *vocabulary)
{
    pm_buffer_free(&vocabulary->spellings);
    free(vocabulary->entries.items);
    free(vocabulary->slots);
}

/* The low half tells the size. The rest is the bytes of a short spelling, or a long one's hash. */
static inline uint64_t key_of(pm_slice spelling)
{
    const size_t size = spelling.size;
    const uint8_t *bytes = pm_bytes(spelling);
    if (size >= LONG_SIZE)
        return (pm_slice_hash(spelling) >> 32 << 32) | (uint32_t)(size << 4) | LONG_SIZE;
    if (size == 0)
        return 0;
    uint64_t key = 0;
    PM_UNROLL
    for (size_t i = 0; i < LONG_SIZE - 1; i++) /* The last byte repeats, which spares a branch. */
        key = (key | bytes[PM_MIN(i, size - 1)]) << 8;
    return key | size;
}

static inline slot *home_of(const pm_vocabulary *vocabulary, uint64_t key)
{
    return &vocabulary->slots[((key ^ key >> 32) * PM_GOLDEN >> 32) * vocabulary->n_slots >> 32];
}

/* The slot that holds `spelling`, or the empty one where it belongs. */
static inline slot *slot_for(const pm_vocabulary *vocabulary, pm_slice spelling, uint64_t key)
{
    for (slot *at = home_of(vocabulary, key);;) {
        if (at->id == PM_NO_ID ||
            (at->key == key &&
             (spelling.size < LONG_SIZE || (spelling.size <= vocabulary->longest &&
                                            memcmp(vocabulary->spellings.data + at->offset,
                                                   spelling.data, spelling.size) == 0))))
            return at;
        if (++at == vocabulary->slots + vocabulary->n_slots)
            at = vocabulary->slots;
    }
}

pm_vocabulary_entry *pm_vocabulary_add_by_id(pm_vocabulary *vocabulary, pm_slice spelling,
                                             int32_t id)
{
    while (vocabulary->entries.count <= (size_t)id)
        if (!PM_PUSH(vocabulary->entries, (pm_vocabulary_entry){0}))
            return NULL;
    pm_vocabulary_entry *entry = &vocabulary->entries.items[id];
    entry->offset = (uint32_t)vocabulary->spellings.size;
    entry->size = (uint32_t)spelling.size;
    return pm_buffer_put(&vocabulary->spellings, spelling) ? entry : NULL;
}

pm_vocabulary_entry *pm_vocabulary_add(pm_vocabulary *vocabulary, pm_slice spelling, int32_t id)
{
    pm_vocabulary_entry *entry = pm_vocabulary_add_by_id(vocabulary, spelling, id);
    if (!entry)
        return NULL;
    const uint64_t key = key_of(spelling);
    *slot_for(vocabulary, spelling, key) = (slot){key, entry->offset, id};
    vocabulary->longest = PM_MAX(vocabulary->longest, spelling.size);
    return entry;
}

int32_t pm_vocabulary_find(const pm_vocabulary *vocabulary, pm_slice spelling)
{
    return slot_for(vocabulary, spelling, key_of(spelling))->id;
}

void pm_vocabulary_prefetch(const pm_vocabulary *vocabulary, pm_slice spelling)
{
    __builtin_prefetch(home_of(vocabulary, key_of(spelling)));
}

void pm_vocabulary_find_each(const pm_vocabulary *vocabulary, const pm_slice *spellings,
                             size_t count, int32_t *ids)
{
    uint64_t keys[PM_VOCABULARY_BATCH];
    for (size_t i = 0; i < count; i++) {
        keys[i] = key_of(spellings[i]);
        __builtin_prefetch(home_of(vocabulary, keys[i]));
    }
    for (size_t i = 0; i < count; i++)
        ids[i] = slot_for(vocabulary, spellings[i], keys[i])->id;
}

int32_t pm_vocabulary_find_in_model(const pm_vocabulary *vocabulary, pm_slice spelling)
{
    const int32_t id = pm_vocabulary_find(vocabulary, spelling);
    return id != PM_NO_ID && vocabulary->entries.items[id].in_model ? id : PM_NO_ID;
}
