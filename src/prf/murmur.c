#include "prf/murmur.h"

/* What a pm_key holds: the hash's state after key A, after key B and after both. */
enum { AFTER_A, AFTER_B, AFTER_BOTH, THRESHOLD };

/* For any one state, this is one-to-one in `word`. */
static uint32_t absorb(uint32_t state, uint32_t word)
{
    const uint32_t scrambled = pm_rotate_right(word * 0xCC9E2D51, 17) * 0x1B873593;
    return pm_rotate_right(state ^ scrambled, 19) * 5 + 0xE6546B64;
}

static uint32_t absorb_key(uint32_t state, uint64_t key)
{
    return absorb(absorb(state, (uint32_t)key), (uint32_t)(key >> 32));
}

/* This is one-to-one too. */
static uint32_t finish(uint32_t state, size_t n_words)
{
    state ^= 4 * (uint32_t)n_words;
    state = (state ^ state >> 16) * 0x85EBCA6B;
    state = (state ^ state >> 13) * 0xC2B2AE35;
    return state ^ state >> 16;
}

uint32_t pm_murmur(const uint32_t *words, size_t count)
{
    uint32_t state = 0;
    for (size_t i = 0; i < count; i++)
        state = absorb(state, words[i]);
    return finish(state, count);
}

pm_key pm_murmur_keys(uint64_t a, uint64_t b, uint32_t threshold)
{
    return (pm_key){.absorbed = {[AFTER_A] = absorb_key(0, a),
                                 [AFTER_B] = absorb_key(0, b),
                                 [AFTER_BOTH] = absorb_key(absorb_key(0, a), b),
                                 [THRESHOLD] = threshold}};
}

static void words_under(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                        uint32_t *restrict hashes, uint32_t *restrict words)
{
    const uint32_t *tokens = (const uint32_t *)padded, *keyed = key->absorbed;

    /* Each loop runs along the text, so that the compiler can take several positions at once. */
    memset(hashes, 0, count * sizeof *hashes);
    for (size_t offset = 0; offset < (size_t)width; offset++)
        for (size_t i = 0; i < count; i++)
            hashes[i] = absorb(hashes[i], tokens[offset + i]);

    const uint32_t a = keyed[AFTER_A], b = keyed[AFTER_B], both = keyed[AFTER_BOTH];
    const uint32_t threshold = keyed[THRESHOLD];
    for (size_t i = 0; i < count; i++) {
        const uint32_t context = finish(hashes[i], (size_t)width);
        const uint32_t coin = finish(absorb(both, context), 5);
        const uint32_t state = absorb(coin < threshold ? a : b, context);
        hashes[i] = coin;
        words[i] = finish(absorb(state, tokens[(size_t)width + i]), 4);
    }
}

/* u is (word + 0.5) / 2^32. */
static void complements_of(const uint32_t *words, const uint32_t *positions, size_t count,
                           double *complements)
{
    for (size_t i = 0; i < count; i++)
        complements[i] = (~words[positions[i]] + 0.5) * 0x1p-32;
}

const pm_prf *pm_murmur_prf(void)
{
    static const pm_prf prf = {.name = "murmur3",
                               .key_size = PM_RAW_KEY_SIZE,
                               .words = words_under,
                               .complements = complements_of,
                               .complement_bits = 33};
    return &prf;
}
