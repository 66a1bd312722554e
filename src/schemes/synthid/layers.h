/*
 * SynthID-Text's keyed function. Each key is a layer, and gives an n-gram one bit, g. The two
 * flavours hash the n-gram and the key alike, and differ in how that hash becomes the bit.
 */
#ifndef PM_SCHEMES_SYNTHID_LAYERS_H
#define PM_SCHEMES_SYNTHID_LAYERS_H

#include "prf/prf.h"

#define PM_SYNTHID_MULTIPLIER 6364136223846793005u
#define PM_SYNTHID_ROUNDS 12
#define PM_SYNTHID_SHIFT 5
#define PM_SYNTHID_BIT 30

typedef struct pm_layers {
    pm_key_list keys;
    uint64_t start; /* of the hash */
    double mean_g;  /* without a mark */

    /* For the table flavour only. */
    size_t table_size;
    const uint8_t *table;
    const uint32_t *tallies; /* of each n-gram hash modulo the size, or NULL */
} pm_layers;

/* One step of the hash, for vectors too. Multiplied out, a fixed word costs nothing. */
#define PM_SYNTHID_ABSORB(hash, word)                                                              \
    ((hash)*PM_SYNTHID_MULTIPLIER + ((word)*PM_SYNTHID_MULTIPLIER + 1))

/* The hash of a context and its token: `width` + 1 entries. */
static inline uint64_t pm_ngram_hash(uint64_t start, const int32_t *ngram, int32_t width)
{
    for (int32_t i = 0; i <= width; i++)
        start = PM_SYNTHID_ABSORB(start, (uint64_t)ngram[i]);
    return start;
}

/* The remainder that is not negative. */
static inline size_t pm_table_cell(int64_t hash, size_t table_size)
{
    const int64_t remainder = hash % (int64_t)table_size;
    return (size_t)(remainder < 0 ? remainder + (int64_t)table_size : remainder);
}

/* One layer's g. The faster ways to a tally are held to this. */
bool pm_layer_g(const pm_layers *layers, uint64_t ngram_hash, size_t layer);

/*
 * A tally sums up an n-gram's layers in one word: the count of those with g = 1 in its high half,
 * and the sum of their weights in its low half. The weights fall from the number of layers to 1.
 */
#define PM_TALLY_ONE ((uint32_t)1 << 16)

static inline uint32_t pm_layer_tally(const pm_layers *layers, size_t layer)
{
    return PM_TALLY_ONE + (uint32_t)(layers->keys.count - layer);
}

/* Writes the tally of each of `count` tokens, which follow `width` entries of context. */
typedef void pm_tallies_fn(const pm_layers *layers, const int32_t *padded, int32_t width,
                           size_t count, uint32_t *tallies);

pm_tallies_fn pm_tallies_plain;
pm_tallies_fn pm_hashed_tallies_avx512;

/* The fastest way for these layers on this machine. */
pm_tallies_fn pm_tallies;

/* Fills `tallies[table_size]`, which must be zeros, for a size that is a power of two. */
void pm_tally_cells(const pm_layers *layers, uint32_t *tallies);

#endif
