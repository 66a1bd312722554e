#include "text/models/vocabulary.h"
#include "base/hash.h"

bool pm_vocabulary_init(pm_vocabulary *vocabulary, size_t count)
{
    vocabulary->slot_bits = pm_table_bits(count);
    vocabulary->slots = calloc((size_t)1 << vocabulary->slot_bits, sizeof *vocabulary->slots);
    return vocabulary->slots && PM_GROW(vocabulary->entries, count) &&
           pm_buffer_reserve(&vocabulary->spellings, 1);
}

void pm_vocabulary_release(pm_vocabulary *vocabulary)
{
    pm_buffer_free(&vocabulary->spellings);
    free(vocabulary->entries.items);
    free(vocabulary->slots);
}

/* A slot holds id + 1 below a tag, which spares most comparisons of spellings. */
enum { ID_MASK = 2 * PM_MAX_TOKENS - 1 };

static uint32_t tag_of(uint64_t hash)
{
    return (uint32_t)(hash >> 6) & ~(uint32_t)ID_MASK;
}

static int32_t id_in(uint32_t slot)
{
    return (int32_t)(slot & ID_MASK) - 1;
}

/* The slot that holds `spelling`, or the empty one where it belongs. */
static uint32_t *slot_for(const pm_vocabulary *vocabulary, pm_slice spelling, uint64_t hash)
{
    const size_t mask = ((size_t)1 << vocabulary->slot_bits) - 1;
    for (size_t at = hash >> (64 - vocabulary->slot_bits);; at++) {
        uint32_t *slot = &vocabulary->slots[at & mask];
        if (*slot == 0 ||
            ((*slot ^ tag_of(hash)) <= ID_MASK &&
             pm_slice_equal(pm_vocabulary_spelling(vocabulary, id_in(*slot)), spelling)))
            return slot;
    }
}

pm_vocabulary_entry *pm_vocabulary_add(pm_vocabulary *vocabulary, pm_slice spelling, int32_t id)
{
    while (vocabulary->entries.count <= (size_t)id)
        if (!PM_PUSH(vocabulary->entries, (pm_vocabulary_entry){0}))
            return NULL;
    pm_vocabulary_entry *entry = &vocabulary->entries.items[id];
    entry->offset = (uint32_t)vocabulary->spellings.size;
    entry->size = (uint32_t)spelling.size;
    if (!pm_buffer_put(&vocabulary->spellings, spelling))
        return NULL;
    const uint64_t hash = pm_slice_hash(spelling);
    *slot_for(vocabulary, spelling, hash) = tag_of(hash) | (uint32_t)(id + 1);
    vocabulary->longest = PM_MAX(vocabulary->longest, spelling.size);
    return entry;
}

int32_t pm_vocabulary_find(const pm_vocabulary *vocabulary, pm_slice spelling)
{
    return id_in(*slot_for(vocabulary, spelling, pm_slice_hash(spelling)));
}

int32_t pm_vocabulary_find_in_model(const pm_vocabulary *vocabulary, pm_slice spelling)
{
    const int32_t id = pm_vocabulary_find(vocabulary, spelling);
    return id != PM_NO_ID && vocabulary->entries.items[id].in_model ? id : PM_NO_ID;
}
