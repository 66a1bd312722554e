/*
 * The words of both keyed functions, with a position of the text in each lane. An instruction set's
 * file defines LANES and the primitives that vector_blake2s.h and this declare.
 */
#ifndef PM_PRF_VECTOR_WORDS_H
#define PM_PRF_VECTOR_WORDS_H

#include "prf/vector_blake2s.h"

/* Lane (index & 3) of each block, in the low halves. */
VECTOR_INLINE wides select_lane(const blocks *from, wides indexes);

/* Writes the two vectors' words in turn. */
VECTOR_INLINE void store_pairs(uint32_t *out, words firsts, words seconds);

VECTOR_INLINE wides spread(uint32_t word)
{
    return (wides)((words){0} + word);
}

VECTOR_INLINE wides plus(wides lanes, uint32_t word)
{
    return (wides)((words)lanes + word);
}

/* ---- Version 1 ---- */

/* As many chains as the registers hold. Each pair takes the two parities of LANES positions. */
enum { CHAINS = LANES / 4, CHAIN_BATCH = CHAINS / PARITIES * LANES };
_Static_assert(CHAIN_BATCH < PM_WORDS_SLACK, "the last batch reads past the text");

#define FOR_EACH_CHAIN(i)                                                                          \
    PM_UNROLL                                                                                      \
    for (size_t i = 0; (i) < CHAINS; (i)++)

VECTOR_INLINE wides load_chain(const int32_t *batch, size_t chain)
{
    return (wides)load_words(batch + chain / PARITIES * LANES + chain % PARITIES);
}

VECTOR_INLINE void store_chains(uint32_t *batch, const wides chains[CHAINS])
{
    PM_UNROLL
    for (int i = 0; i < CHAINS; i += PARITIES, batch += LANES)
        store_words(batch, interleave(chains[i + EVEN], chains[i + ODD]));
}

VECTOR_INLINE void run_philox(blocks state[CHAINS], const wides key0[CHAINS], wides key1)
{
    PM_UNROLL
    for (uint32_t round = 0; round < PM_PHILOX_ROUNDS; round++)
        FOR_EACH_CHAIN (i)
            philox_round(&state[i], plus(key0[i], round * PM_PHILOX_W0),
                         plus(key1, round * PM_PHILOX_W1));
}

/* The state of pm_keyed_stream, for the contexts that start at each token of a batch. */
VECTOR_INLINE void absorb(blocks state[CHAINS], uint64_t key, const int32_t *context, int32_t width)
{
    FOR_EACH_CHAIN (i)
        state[i] = (blocks){{spread(PM_DOMAIN_CONTEXT), spread((uint32_t)width)}};
    for (int32_t offset = 0; offset < width; offset += 4) {
        wides key0[CHAINS];
        FOR_EACH_CHAIN (i) {
            key0[i] = spread((uint32_t)key ^ (uint32_t)offset);
            PM_UNROLL
            for (int32_t lane = 0; lane < 4; lane++)
                state[i].lane[lane] ^= offset + lane < width
                                           ? load_chain(context + offset + lane, i)
                                           : spread(~(uint32_t)lane);
        }
        run_philox(state, key0, spread((uint32_t)(key >> 32)));
    }
}

VECTOR_INLINE void version1_words(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                                  uint32_t *hashes, uint32_t *found)
{
    for (size_t first = 0; first < count; first += CHAIN_BATCH) {
        const int32_t *tokens = padded + first + width;
        blocks state[CHAINS];
        wides key0[CHAINS], results[CHAINS];
        absorb(state, key, padded + first, width);
        FOR_EACH_CHAIN (i) {
            const wides *lane = state[i].lane, group = (wides)((words)load_chain(tokens, i) / 4);
            results[i] = lane[0];
            key0[i] = spread((uint32_t)key) ^ lane[3];
            state[i] = (blocks){{group, lane[0], lane[1], lane[2]}};
        }
        store_chains(hashes + first, results);

        run_philox(state, key0, spread((uint32_t)(key >> 32) ^ PM_DOMAIN_TOKEN));
        FOR_EACH_CHAIN (i)
            results[i] = select_lane(&state[i], load_chain(tokens, i));
        store_chains(found + first, results);
    }
}

/* ---- Version 2 ---- */

enum { OF_TILE, OF_TOKEN, N_WORDS };

/* pm_stream_word, for the lanes of one parity. The two words share their keys. */
VECTOR_INLINE void stream_words(batch_word digest[PM_BLAKE2S_WORDS], size_t part, int parity,
                                const words indexes[N_WORDS], wides found[N_WORDS])
{
    blocks state[N_WORDS];
    PM_UNROLL
    for (int i = 0; i < N_WORDS; i++)
        state[i] =
            (blocks){{of_parity(indexes[i] / 4, parity), of_parity(digest[0][part], parity),
                      of_parity(digest[1][part], parity), of_parity(digest[2][part], parity)}};
    wides key0 = of_parity(digest[3][part], parity), key1 = of_parity(digest[4][part], parity);
    for (int round = 0; round < PM_PHILOX_ROUNDS; round++) {
        PM_UNROLL
        for (int i = 0; i < N_WORDS; i++)
            philox_round(&state[i], key0, key1);
        key0 = plus(key0, PM_PHILOX_W0);
        key1 = plus(key1, PM_PHILOX_W1);
    }
    PM_UNROLL
    for (int i = 0; i < N_WORDS; i++)
        found[i] = select_lane(&state[i], of_parity(indexes[i], parity));
}

VECTOR_INLINE void version2_words(const pm_key *key, const int32_t *padded, int32_t width,
                                  size_t count, uint32_t *hashes, uint32_t *found)
{
    for (size_t first = 0; first < count; first += HASH_BATCH) {
        batch_word digest[PM_BLAKE2S_WORDS];
        hash_contexts(digest, key, padded + first, width);
        for (size_t i = first; i < PM_MIN(first + HASH_BATCH, count); i += LANES) {
            const size_t part = (i - first) / LANES;
            const words token = load_words(padded + i + width);
            const words indexes[N_WORDS] = {4 * PM_FIRST_TILE_GROUP | token / PM_TILE, token};
            wides even[N_WORDS], odd[N_WORDS];
            stream_words(digest, part, EVEN, indexes, even);
            stream_words(digest, part, ODD, indexes, odd);
            store_words(hashes + i, digest[0][part]);
            store_pairs(found + 2 * i, interleave(even[OF_TILE], odd[OF_TILE]) ^ token % PM_TILE,
                        interleave(even[OF_TOKEN], odd[OF_TOKEN]));
        }
    }
}

#endif
