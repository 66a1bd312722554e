/* A tokenizer's digest. Few programs need it, so it is taken when it is first asked for. */
#ifndef PM_TEXT_FINGERPRINT_H
#define PM_TEXT_FINGERPRINT_H

#include "text/models/pairs.h"
#include "text/models/vocabulary.h"

typedef struct pm_fingerprint pm_fingerprint;

/* Takes over `rules` and `merges`, which it frees even when memory runs out and it returns NULL. */
pm_fingerprint *pm_fingerprint_create(pm_buffer rules, pm_merge *merges, size_t n_merges);
void pm_fingerprint_destroy(pm_fingerprint *fingerprint);

/* PM_TOKENIZER_FINGERPRINT_SIZE bytes. Any thread may ask. */
const uint8_t *pm_fingerprint_digest(pm_fingerprint *fingerprint, const pm_vocabulary *vocabulary);

#endif
