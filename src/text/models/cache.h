/* The tokens of words that one thread has seen. Most words of any text are among them. */
#ifndef PM_TEXT_MODELS_CACHE_H
#define PM_TEXT_MODELS_CACHE_H

#include "text/models/bpe.h"
#include "text/steps/scanners.h"

/* Its size is fixed. */
typedef struct pm_cache {
    struct pm_cache_entry *entries;
    uint8_t *overflow; /* What does not fit in an entry. */
    size_t overflow_size;
} pm_cache;

/* Release it even after a failure. */
bool pm_cache_init(pm_cache *cache);
void pm_cache_release(pm_cache *cache);

/* Appends what pm_model_encode would for each of a batch of words, but without offsets. */
pm_status pm_cache_encode(pm_cache *cache, const pm_model *model, pm_model_scratch *scratch,
                          pm_slice text, const pm_byte_range *words, size_t n_words,
                          pm_tokens *tokens, pm_error *error);

#endif
