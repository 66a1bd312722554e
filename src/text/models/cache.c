#include "text/models/cache.h"
#include "base/hash.h"

enum {
    SET_BITS = 16,
    WAYS = 2,
    OVERFLOW_CAPACITY = 4 << 20,
    SHORT_WORD = 15,
    LONGEST_WORD = 255,
    INLINE_TOKENS = 3,
};

/* The size of the word in the top byte. Below it are the word's bytes, or a long word's hash. */
typedef struct key {
    uint64_t low, high;
} key;

/*
 * A short word of few tokens is held whole. Any other has its tokens and then its bytes in the
 * overflow area, at the offset tokens[0]. A set's entries share a cache line, the last used first.
 */
typedef struct pm_cache_entry {
    key key;
    int32_t tokens[INLINE_TOKENS];
    uint16_t n_tokens;
    bool overflows;
} entry;

static const size_t table_size = sizeof(entry) * WAYS << SET_BITS;

bool pm_cache_init(pm_cache *cache)
{
    *cache = (pm_cache){pm_table_alloc(table_size), malloc(OVERFLOW_CAPACITY), 0};
    if (cache->entries)
        memset(cache->entries, 0, table_size);
    return cache->entries && cache->overflow;
}

void pm_cache_release(pm_cache *cache)
{
    free(cache->entries);
    free(cache->overflow);
}

static inline key key_of(pm_slice text, pm_byte_range word)
{
    /* Sixteen bytes from here, moved back by n, keep the first n bytes of a word. */
    static const uint8_t masks[32] = {255, 255, 255, 255, 255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255, 255};
    const uint64_t size = word.end - word.start;
    const char *bytes = text.data + word.start;
    if (size > SHORT_WORD)
        return (key){pm_slice_hash((pm_slice){bytes, size}), PM_MIN(size, LONGEST_WORD) << 56};
    char padded[16];
    if (word.start + sizeof padded > text.size) {
        memset(padded, 0, sizeof padded);
        bytes = memcpy(padded, bytes, size);
    }
    const uint8_t *mask = masks + 16 - size;
    return (key){pm_load_little_endian(bytes) & pm_load_little_endian(mask),
                 (pm_load_little_endian(bytes + 8) & pm_load_little_endian(mask + 8)) | size << 56};
}

static inline entry *set_of(const pm_cache *cache, key k)
{
    const uint64_t hash = k.low * PM_GOLDEN + k.high * 0xC2B2AE3D27D4EB4Fu;
    return cache->entries + (hash >> (64 - SET_BITS)) * WAYS;
}

static inline bool has_key(const entry *e, key k)
{
    return ((e->key.low ^ k.low) | (e->key.high ^ k.high)) == 0;
}

static const void *tokens_of(const pm_cache *cache, const entry *e)
{
    return e->overflows ? cache->overflow + e->tokens[0] : (const void *)e->tokens;
}

/* Whether the set has `word`, whose entry is then its first. */
static bool find(const pm_cache *cache, entry *set, key k, pm_slice word)
{
    if (has_key(&set[1], k)) {
        const entry found = set[1];
        set[1] = set[0];
        set[0] = found;
    }
    if (!has_key(set, k))
        return false;
    const uint8_t *tokens = tokens_of(cache, set);
    return word.size <= SHORT_WORD ||
           memcmp(tokens + set->n_tokens * sizeof(int32_t), word.data, word.size) == 0;
}

/* Empties the overflow area, and with it the entries that point there. */
static void drop_overflow(pm_cache *cache)
{
    for (size_t i = 0; i < table_size / sizeof(entry); i++)
        if (cache->entries[i].overflows)
            cache->entries[i] = (entry){0};
    cache->overflow_size = 0;
}

static void insert(pm_cache *cache, entry *set, key k, pm_slice word, const int32_t *tokens,
                   size_t count)
{
    entry added = {.key = k, .n_tokens = (uint16_t)count};
    const size_t tokens_size = count * sizeof *tokens;
    if (word.size <= SHORT_WORD && count <= INLINE_TOKENS) {
        memcpy(added.tokens, tokens, tokens_size);
    } else {
        if (cache->overflow_size + tokens_size + word.size > OVERFLOW_CAPACITY)
            drop_overflow(cache);
        added.overflows = true;
        added.tokens[0] = (int32_t)cache->overflow_size;
        memcpy(cache->overflow + cache->overflow_size, tokens, tokens_size);
        memcpy(cache->overflow + cache->overflow_size + tokens_size, word.data, word.size);
        cache->overflow_size += tokens_size + word.size;
    }
    if (!has_key(set, k))
        set[1] = set[0];
    set[0] = added;
}

/* Appends the tokens of a word that is not held whole by the first entry of its set. */
__attribute__((noinline)) static pm_status encode_rare(pm_cache *cache, const pm_model *model,
                                                       pm_model_scratch *scratch, pm_slice text,
                                                       pm_byte_range word, key k, pm_tokens *tokens,
                                                       pm_error *error)
{
    const pm_slice bytes = pm_slice_part(text, word.start, word.end);
    if (bytes.size > LONGEST_WORD)
        return pm_model_encode(model, scratch, text, word, tokens, error);

    const size_t first = tokens->ids.count;
    entry *set = set_of(cache, k);
    if (find(cache, set, k, bytes)) {
        PM_TRY(pm_allocated(PM_GROW(tokens->ids, first + set->n_tokens), error));
        memcpy(tokens->ids.items + first, tokens_of(cache, set), set->n_tokens * sizeof(int32_t));
        tokens->ids.count += set->n_tokens;
        return PM_OK;
    }
    PM_TRY(pm_model_encode(model, scratch, text, word, tokens, error));
    insert(cache, set, k, bytes, tokens->ids.items + first, tokens->ids.count - first);
    return PM_OK;
}

pm_status pm_cache_encode(pm_cache *cache, const pm_model *model, pm_model_scratch *scratch,
                          pm_slice text, const pm_byte_range *words, size_t n_words,
                          pm_tokens *tokens, pm_error *error)
{
    /* Asking for all the sets first lets their loads from memory overlap. */
    key keys[PM_WORD_BATCH];
    const entry *sets[PM_WORD_BATCH];
    for (size_t i = 0; i < n_words; i++) {
        keys[i] = key_of(text, words[i]);
        sets[i] = set_of(cache, keys[i]);
        __builtin_prefetch(sets[i]);
    }

    for (size_t i = 0; i < n_words; i++) {
        const size_t room = (n_words - i) * INLINE_TOKENS;
        PM_TRY(pm_allocated(PM_GROW(tokens->ids, tokens->ids.count + room), error));
        int32_t *out = tokens->ids.items + tokens->ids.count;
        for (; i < n_words && has_key(sets[i], keys[i]) && !sets[i]->overflows; i++) {
            memcpy(out, sets[i]->tokens, sizeof sets[i]->tokens);
            out += sets[i]->n_tokens;
        }
        tokens->ids.count = (size_t)(out - tokens->ids.items);
        if (i < n_words)
            PM_TRY(encode_rare(cache, model, scratch, text, words[i], keys[i], tokens, error));
    }
    return PM_OK;
}
