#include "schemes/synthid/layers.h"

#include "base/cpu.h"

_Static_assert(PM_MAX_LISTED_KEYS *(PM_MAX_LISTED_KEYS + 1) / 2 < PM_TALLY_ONE,
               "the weights must fit in half a tally");

bool pm_layer_g(const pm_layers *layers, uint64_t ngram_hash, size_t layer)
{
    int64_t hash = (int64_t)PM_SYNTHID_ABSORB(ngram_hash, (uint64_t)layers->keys.items[layer]);
    if (layers->table)
        return layers->table[pm_table_cell(hash, layers->table_size)];
    PM_UNROLL
    for (int round = 0; round < PM_SYNTHID_ROUNDS; round++)
        hash = (int64_t)PM_SYNTHID_ABSORB((uint64_t)hash, 1) >> PM_SYNTHID_SHIFT;
    return hash >> PM_SYNTHID_BIT & 1;
}

void pm_tallies_plain(const pm_layers *layers, const int32_t *padded, int32_t width, size_t count,
                      uint32_t *tallies)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = pm_ngram_hash(layers->start, padded + i, width);
        uint32_t tally = 0;
        for (size_t layer = 0; layer < layers->keys.count; layer++)
            tally += pm_layer_g(layers, hash, layer) * pm_layer_tally(layers, layer);
        tallies[i] = tally;
    }
}

/*
 * Modulo a power of two, the hash's arithmetic never sees the higher bits. So an n-gram's low bits
 * decide all its layers, and each layer reads the table a fixed distance from the others.
 */
void pm_tally_cells(const pm_layers *layers, uint32_t *restrict tallies)
{
    const size_t size = layers->table_size;
    const uint8_t *table = layers->table;
    for (size_t layer = 0; layer < layers->keys.count; layer++) {
        const size_t shift = (uint64_t)layers->keys.items[layer] * PM_SYNTHID_MULTIPLIER % size;
        const uint32_t tally = pm_layer_tally(layers, layer);
        for (size_t cell = 0; cell < size - shift; cell++)
            tallies[cell] += table[cell + shift] * tally;
        for (size_t cell = size - shift; cell < size; cell++)
            tallies[cell] += table[cell + shift - size] * tally;
    }
}

static void look_up_tallies(const pm_layers *layers, const int32_t *padded, int32_t width,
                            size_t count, uint32_t *tallies)
{
    const size_t mask = layers->table_size - 1;
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = pm_ngram_hash(layers->start, padded + i, width);
        tallies[i] = layers->tallies[PM_SYNTHID_ABSORB(hash, 0) & mask];
    }
}

void pm_tallies(const pm_layers *layers, const int32_t *padded, int32_t width, size_t count,
                uint32_t *tallies)
{
    pm_tallies_fn *fastest = layers->tallies ? look_up_tallies : pm_tallies_plain;
#if defined(__x86_64__)
    if (!layers->table && pm_cpu_has_avx512())
        fastest = pm_hashed_tallies_avx512;
#endif
    fastest(layers, padded, width, count, tallies);
}
