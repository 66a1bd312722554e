/* A keyed function: what turns a key, a context and a token into a random word. */
#ifndef PM_PRF_PRF_H
#define PM_PRF_PRF_H

#include "prf/key.h"

/* How far past `count` the functions that write words may read and write. */
#define PM_WORDS_SLACK 8

/* The keyed functions that we mark with. */
typedef enum pm_prf_version { PM_PRF_V1, PM_PRF_V2 } pm_prf_version;

typedef struct pm_prf {
    const char *name; /* the value of `prf` */
    size_t key_size;  /* in bytes, a multiple of 8. A key longer than a raw key needs a secret. */
    const char *salt; /* of the HKDF that makes the key from a secret */
    bool can_mark;    /* true once pm_marked_stream knows it */
    pm_prf_version version; /* if it can mark */

    /* Turns a key into the form that a mark holds. NULL if that is the key itself. */
    void (*absorb_key)(pm_key *key);

    /*
     * `padded` holds `width` entries of context and then `count` tokens. Writes each token's word,
     * and a keyed hash of its context.
     */
    void (*words)(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                  uint32_t *hashes, uint32_t *words);
} pm_prf;

/* Functions, because sanitizers export a symbol of their own for each external variable. */
const pm_prf *pm_philox_prf(void);
const pm_prf *pm_version2_prf(void);

/* Each keyed function in turn, and then NULL. The first is the default. */
const pm_prf *pm_prf_at(size_t index);

#endif
