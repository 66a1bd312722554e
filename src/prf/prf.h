/* A keyed function: what turns a key, a context and a token into a random word. */
#ifndef PM_PRF_PRF_H
#define PM_PRF_PRF_H

#include "prf/key.h"

/* How many tokens past `count` the functions that write words may read and write. */
#define PM_WORDS_SLACK 48

/* Up to this many tokens leave most of an AVX-512 batch empty, and AVX2 is faster. */
#define PM_FEW_WORDS 16

/* The keyed functions that we mark with. */
typedef enum pm_prf_version { PM_PRF_V1, PM_PRF_V2 } pm_prf_version;

/*
 * A word stands for a uniform u, and a mark favours the tokens whose u is high. Writes 1 - u for
 * the words at `positions`, with the same bits on every machine.
 */
typedef void pm_complements_fn(const uint32_t *words, const uint32_t *positions, size_t count,
                               double *complements);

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
    bool has_wide_words; /* a word takes two entries of `words`, not one */

    pm_complements_fn *complements;
    int complement_bits; /* no complement is below 2 to the minus this */
} pm_prf;

/* The entries that `words` needs for `count` tokens. */
static inline size_t pm_words_room(const pm_prf *prf, size_t count)
{
    return (prf->has_wide_words ? 2 : 1) * (count + PM_WORDS_SLACK);
}

/* Functions, because sanitizers export a symbol of their own for each external variable. */
const pm_prf *pm_philox_prf(void);
const pm_prf *pm_version2_prf(void);

/* Each keyed function in turn, and then NULL. The first is the default. */
const pm_prf *pm_prf_at(size_t index);

#endif
