/* The hashed flavour's tallies, with AVX-512's multiplication of 64-bit lanes. */
#include "schemes/synthid/layers.h"

/* A multiplication is slow to answer, so several vectors take each round together. */
enum { LANES = 8, VECTORS = 4, BLOCK = LANES * VECTORS };

_Static_assert(BLOCK <= PM_WORDS_SLACK, "the last block may run past the text");

typedef uint64_t unsigned_lanes __attribute__((vector_size(LANES * 8)));
typedef int64_t signed_lanes __attribute__((vector_size(LANES * 8)));

static void tally_block(const pm_layers *layers, const unsigned_lanes ngrams[VECTORS],
                        uint32_t *tallies)
{
    unsigned_lanes sums[VECTORS] = {{0}};
    for (size_t layer = 0; layer < layers->keys.count; layer++) {
        unsigned_lanes hashes[VECTORS];
        PM_UNROLL
        for (int v = 0; v < VECTORS; v++)
            hashes[v] = PM_SYNTHID_ABSORB(ngrams[v], (uint64_t)layers->keys.items[layer]);
#pragma GCC unroll 1 /* Unrolled, the rounds are reordered to one vector at a time. */
        for (int round = 0; round < PM_SYNTHID_ROUNDS; round++) {
            PM_UNROLL
            for (int v = 0; v < VECTORS; v++)
                hashes[v] = (unsigned_lanes)((signed_lanes)PM_SYNTHID_ABSORB(hashes[v], 1) >>
                                             PM_SYNTHID_SHIFT);
        }
        PM_UNROLL
        for (int v = 0; v < VECTORS; v++)
            sums[v] += -(hashes[v] >> PM_SYNTHID_BIT & 1) & pm_layer_tally(layers, layer);
    }
    for (int i = 0; i < BLOCK; i++)
        tallies[i] = (uint32_t)sums[i / LANES][i % LANES];
}

void pm_hashed_tallies_avx512(const pm_layers *layers, const int32_t *padded, int32_t width,
                              size_t count, uint32_t *tallies)
{
    for (size_t first = 0; first < count; first += BLOCK) {
        unsigned_lanes ngrams[VECTORS];
        for (size_t i = 0; i < BLOCK; i++)
            ngrams[i / LANES][i % LANES] = pm_ngram_hash(layers->start, padded + first + i, width);
        tally_block(layers, ngrams, tallies + first);
    }
}
