#include "text/models/cache.h"

#include "base/hash.h"

enum {
    SET_BITS = 17,
    WAYS = 2,
    OVERFLOW_CAPACITY = 4 << 20,
    SHORT_WORD = 15,
    LONGEST_WORD = 255,
    MOST_TOKENS = 1024,
    INLINE_TOKENS = 3,
    COPY_STEP =
        4, /* Ids are copied this many at a time, so some past the end are read and written. */
};

/* A short word's bytes, with its size in the top byte; or else a hash, the size, and 255. */
typedef struct key {
    uint64_t low, high;
} key;

/*
 * A short word of few tokens is held whole. Any other has its tokens and then its bytes in the
 * overflow area, at the index tokens[0]. A set's entries share a cache line, the newest first.
 */
typedef struct entry {
    key key;
    int32_t tokens[INLINE_TOKENS];
    uint16_t n_tokens;
    bool overflows;
} entry;

typedef struct id_run {
    const int32_t *ids;
    size_t count;
} id_run;

struct pm_cache {
    entry *entries;
    int32_t *overflow;
    size_t overflow_count;

    /* The batch. Each stage is a loop of its own, so that none branches on what it finds. */
    pm_slice text;
    size_t n_words, n_missing, n_found_ids;
    key keys[PM_WORD_BATCH];
    entry *sets[PM_WORD_BATCH];
    id_run runs[PM_WORD_BATCH];
    uint16_t missing[PM_WORD_BATCH];
    pm_byte_range missing_bytes[PM_WORD_BATCH];
};

static const size_t n_entries = (size_t)WAYS << SET_BITS;

pm_cache *pm_cache_create(void)
{
    pm_cache *cache = malloc(sizeof *cache);
    if (!cache)
        return NULL;
    cache->entries = pm_table_alloc(n_entries * sizeof(entry));
    cache->overflow = malloc(OVERFLOW_CAPACITY + COPY_STEP * sizeof *cache->overflow);
    cache->overflow_count = 0;
    if (!cache->entries || !cache->overflow) {
        pm_cache_destroy(cache);
        return NULL;
    }
    memset(cache->entries, 0, n_entries * sizeof(entry));
    return cache;
}

void pm_cache_destroy(pm_cache *cache)
{
    if (!cache)
        return;
    free(cache->entries);
    free(cache->overflow);
    free(cache);
}

static inline key key_of(pm_slice text, pm_byte_range word)
{
    /* Sixteen bytes from here, moved back by n, keep the first n bytes of a word. */
    static const uint8_t masks[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255, 255};
    const uint64_t size = word.end - word.start;
    const char *bytes = text.data + word.start;
    if (size > SHORT_WORD)
        return (key){pm_slice_hash((pm_slice){bytes, PM_MIN(size, LONGEST_WORD)}),
                     (uint64_t)UINT8_MAX << 56 | size};
    char padded[16];
    if (word.start + sizeof padded > text.size) {
        memset(padded, 0, sizeof padded);
        bytes = memcpy(padded, bytes, size);
    }
    const uint8_t *mask = masks + 16 - size;
    return (key){pm_load_little_endian(bytes) & pm_load_little_endian(mask),
                 (pm_load_little_endian(bytes + 8) & pm_load_little_endian(mask + 8)) | size << 56};
}

static inline entry *set_of(entry *entries, key k)
{
    const uint64_t hash = k.low * PM_GOLDEN + k.high * 0xC2B2AE3D27D4EB4Fu;
    return entries + (hash >> (64 - SET_BITS)) * WAYS;
}

static inline bool has_key(const entry *e, key k)
{
    return ((e->key.low ^ k.low) | (e->key.high ^ k.high)) == 0;
}

/* Takes another look at a word that is not simply held whole. False if it is missing. */
static bool find_overflowing(const pm_cache *cache, size_t index, pm_slice word, id_run *run)
{
    const entry *set = cache->sets[index];
    const entry *found = set + has_key(set + 1, cache->keys[index]);
    if (!has_key(found, cache->keys[index]))
        return false;
    *run = (id_run){cache->overflow + found->tokens[0], found->n_tokens};
    return word.size <= SHORT_WORD || memcmp(run->ids + run->count, word.data, word.size) == 0;
}

pm_words pm_cache_find(pm_cache *cache, pm_words words)
{
    entry *entries = cache->entries;
    for (size_t i = 0; i < words.count; i++) {
        const key k = cache->keys[i] = key_of(words.text, words.bytes[i]);
        __builtin_prefetch(cache->sets[i] = set_of(entries, k));
    }

    size_t n_doubtful = 0, n_missing = 0, n_ids = 0;
    for (size_t i = 0; i < words.count; i++) {
        const key k = cache->keys[i];
        const entry *found = cache->sets[i] + has_key(cache->sets[i] + 1, k);
        cache->runs[i] = (id_run){found->tokens, found->n_tokens};
        cache->missing[n_doubtful] = (uint16_t)i;
        n_doubtful += !has_key(found, k) | found->overflows;
    }

    for (size_t i = 0; i < n_doubtful; i++) {
        const uint16_t index = cache->missing[i];
        const pm_byte_range bytes = words.bytes[index];
        if (find_overflowing(cache, index, pm_slice_part(words.text, bytes.start, bytes.end),
                             &cache->runs[index])) {
            n_ids += cache->runs[index].count;
        } else {
            cache->missing[n_missing] = index;
            cache->missing_bytes[n_missing++] = bytes;
        }
    }
    cache->text = words.text;
    cache->n_words = words.count;
    cache->n_missing = n_missing;
    cache->n_found_ids = n_ids + (words.count - n_doubtful) * INLINE_TOKENS;
    return (pm_words){words.text, cache->missing_bytes, n_missing};
}

/* Empties the overflow area, and with it the entries that point there. */
static void drop_overflow(pm_cache *cache)
{
    for (size_t i = 0; i < n_entries; i++)
        if (cache->entries[i].overflows)
            cache->entries[i] = (entry){0};
    cache->overflow_count = 0;
}

static void insert(pm_cache *cache, size_t index, pm_slice word)
{
    const id_run run = cache->runs[index];
    if (word.size > LONGEST_WORD || run.count > MOST_TOKENS)
        return;
    entry added = {.key = cache->keys[index], .n_tokens = (uint16_t)run.count};
    if (word.size <= SHORT_WORD && run.count <= INLINE_TOKENS) {
        memcpy(added.tokens, run.ids, sizeof added.tokens);
    } else {
        const size_t n_bytes = word.size > SHORT_WORD ? word.size : 0;
        const size_t count = run.count + (n_bytes + sizeof(int32_t) - 1) / sizeof(int32_t);
        if ((cache->overflow_count + count) * sizeof(int32_t) > OVERFLOW_CAPACITY)
            drop_overflow(cache);
        int32_t *place = cache->overflow + cache->overflow_count;
        memcpy(place, run.ids, run.count * sizeof *place);
        memcpy(place + run.count, word.data, n_bytes);
        added.overflows = true;
        added.tokens[0] = (int32_t)cache->overflow_count;
        cache->overflow_count += count;
    }
    entry *set = cache->sets[index];
    if (!has_key(set, added.key))
        set[1] = set[0];
    set[0] = added;
}

bool pm_cache_complete(pm_cache *cache, pm_tokens *fresh, const size_t *ends, pm_tokens *tokens)
{
    const size_t most = tokens->ids.count + cache->n_found_ids + fresh->ids.count;
    if (!PM_GROW(fresh->ids, fresh->ids.count + COPY_STEP) ||
        !PM_GROW(tokens->ids, most + COPY_STEP))
        return false;
    for (size_t i = 0, start = 0; i < cache->n_missing; start = ends[i++])
        cache->runs[cache->missing[i]] = (id_run){fresh->ids.items + start, ends[i] - start};

    int32_t *out = tokens->ids.items + tokens->ids.count;
    for (const id_run *run = cache->runs, *end = run + cache->n_words; run < end; run++) {
        const id_run next = *run;
        memcpy(out, next.ids, COPY_STEP * sizeof *out);
        for (size_t done = COPY_STEP; done < next.count; done += COPY_STEP)
            memcpy(out + done, next.ids + done, COPY_STEP * sizeof *out);
        out += next.count;
    }
    tokens->ids.count = (size_t)(out - tokens->ids.items);

    /* Only now, as the runs pointed into the entries. */
    for (size_t i = 0; i < cache->n_missing; i++) {
        const pm_byte_range bytes = cache->missing_bytes[i];
        insert(cache, cache->missing[i], pm_slice_part(cache->text, bytes.start, bytes.end));
    }
    return true;
}
