/* Tokens by spelling and by id. */
#ifndef PM_TEXT_MODELS_VOCABULARY_H
#define PM_TEXT_MODELS_VOCABULARY_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

enum { PM_MAX_TOKENS = 1 << 24, PM_NO_ID = -1 };

typedef struct pm_vocabulary_entry {
    uint32_t offset, size;   /* Of the spelling. */
    bool in_model, is_added; /* Neither, for an id that the file skips. */
    bool is_verbatim;        /* It is spelled as text, even in a byte-level vocabulary. */
} pm_vocabulary_entry;

typedef struct pm_vocabulary {
    pm_buffer spellings;
    PM_ARRAY(pm_vocabulary_entry) entries; /* By id. */
    struct pm_vocabulary_slot *slots;      /* A hash table by spelling. */
    size_t n_slots;
    size_t longest;
} pm_vocabulary;

/* Prepares a zeroed vocabulary for at most `count` tokens. */
bool pm_vocabulary_init(pm_vocabulary *vocabulary, size_t count);
void pm_vocabulary_release(pm_vocabulary *vocabulary);

/* Adds a new spelling under an unused id. Returns its entry, or NULL if memory ran out. */
pm_vocabulary_entry *pm_vocabulary_add(pm_vocabulary *vocabulary, pm_slice spelling, int32_t id);

/* The same, but the token is known only by its id, so its spelling need not be new. */
pm_vocabulary_entry *pm_vocabulary_add_by_id(pm_vocabulary *vocabulary, pm_slice spelling,
                                             int32_t id);

/* The id of a spelling, or PM_NO_ID. */
int32_t pm_vocabulary_find(const pm_vocabulary *vocabulary, pm_slice spelling);

/* The same, leaving out tokens that were only added. */
int32_t pm_vocabulary_find_in_model(const pm_vocabulary *vocabulary, pm_slice spelling);

/* Starts to fetch what adding or finding a spelling will need, PM_VOCABULARY_LEAD tokens later. */
enum { PM_VOCABULARY_LEAD = 16 };
void pm_vocabulary_prefetch(const pm_vocabulary *vocabulary, pm_slice spelling);

enum { PM_VOCABULARY_BATCH = 64 };

/* pm_vocabulary_find for up to PM_VOCABULARY_BATCH spellings, whose waits for memory overlap. */
void pm_vocabulary_find_each(const pm_vocabulary *vocabulary, const pm_slice *spellings,
                             size_t count, int32_t *ids);

static inline bool pm_vocabulary_has(const pm_vocabulary *vocabulary, int32_t id)
{
    return id >= 0 && (size_t)id < vocabulary->entries.count &&
           (vocabulary->entries.items[id].in_model || vocabulary->entries.items[id].is_added);
}

static inline pm_slice pm_vocabulary_spelling(const pm_vocabulary *vocabulary, int32_t id)
{
    const pm_vocabulary_entry *entry = &vocabulary->entries.items[id];
    return (pm_slice){vocabulary->spellings.data + entry->offset, entry->size};
}

#endif
