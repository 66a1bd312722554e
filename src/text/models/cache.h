/*
 * The tokens of words that one thread has seen. Most words of any text are among them. A batch
 * takes two calls, and between them the caller encodes the words that were missing.
 */
#ifndef PM_TEXT_MODELS_CACHE_H
#define PM_TEXT_MODELS_CACHE_H

#include "text/models/model.h"

/* Its size is fixed. */
typedef struct pm_cache pm_cache;

/* NULL if memory ran out. */
pm_cache *pm_cache_create(void);
void pm_cache_destroy(pm_cache *cache);

/* Looks the words up. Returns those that are missing, which last until the next batch. */
pm_words pm_cache_find(pm_cache *cache, pm_words words);

/*
 * Appends the ids of the whole batch, and keeps those of the missing words. These are in `fresh`,
 * and `ends` says where each one's end. False if memory ran out.
 */
bool pm_cache_complete(pm_cache *cache, pm_tokens *fresh, const size_t *ends, pm_tokens *tokens);

#endif
