/* BLAKE2s, with a context in each lane. The instruction set's file defines rotate_right. */
#ifndef PM_PRF_VECTOR_BLAKE2S_H
#define PM_PRF_VECTOR_BLAKE2S_H

#include "prf/vector_philox.h"
#include "prf/version2.h"

/*
 * The 16 words of the state would fill every register, and compilers spill them badly. So the state
 * stays in memory, and a mix loads just its own four words, for as many positions as then fit.
 */
enum { PARTS = 3, HASH_BATCH = LANES * PARTS };
_Static_assert(HASH_BATCH <= PM_WORDS_SLACK, "the last batch reads past the text");

/* One word of the state, at each position of a batch: a vector for each part of it. */
typedef words batch_word[PARTS];

#define FOR_EACH_PART(i)                                                                           \
    PM_UNROLL                                                                                      \
    for (size_t i = 0; (i) < PARTS; (i)++)

VECTOR_INLINE words rotate_right(words lanes, int bits);

/* Half of pm_blake2s_mix. `input` has a block's word for each position, or is NULL for zeros. */
VECTOR_INLINE void half_mix(words *a, words *b, words *c, words *d, const int32_t *input,
                            int d_bits, int b_bits)
{
    if (input)
        FOR_EACH_PART (i)
            a[i] += load_words(input + LANES * i);
    FOR_EACH_PART (i)
        a[i] += b[i];
    FOR_EACH_PART (i)
        d[i] = rotate_right(d[i] ^ a[i], d_bits);
    FOR_EACH_PART (i)
        c[i] += d[i];
    FOR_EACH_PART (i)
        b[i] = rotate_right(b[i] ^ c[i], b_bits);
}

/* Not inlined, which is what keeps the rest of the state in memory. */
__attribute__((noinline)) static void mix(words *restrict a, words *restrict b, words *restrict c,
                                          words *restrict d, const int32_t *x, const int32_t *y)
{
    half_mix(a, b, c, d, x, 16, 12);
    half_mix(a, b, c, d, y, 8, 7);
}

/* pm_blake2s_compress. Each word of `block` is an input of half_mix. */
VECTOR_INLINE void compress(batch_word state[PM_BLAKE2S_WORDS],
                            const int32_t *const block[PM_BLAKE2S_BLOCK_WORDS], uint32_t bytes,
                            bool is_last)
{
    static const uint64_t schedule[] = PM_BLAKE2S_SCHEDULE;
    uint32_t iv[] = PM_BLAKE2S_IV;
    iv[4] ^= bytes;
    iv[6] ^= is_last ? UINT32_MAX : 0;
    batch_word v[16];
    PM_UNROLL
    for (int word = 0; word < PM_BLAKE2S_WORDS; word++) {
        FOR_EACH_PART (i) {
            v[word][i] = state[word][i];
            v[word + 8][i] = (words){0} + iv[word];
        }
    }
    for (int round = 0; round < PM_BLAKE2S_ROUNDS; round++) {
        PM_UNROLL
        for (int turn = 0; turn < 8; turn++) {
            /* In the order 0 1 2 3 5 4 7 6, no mix starts on the `b` of the one before. */
            const int slant = turn / 4, step = turn ^ slant;
            const uint64_t pair = schedule[round] >> (56 - 8 * step);
            mix(v[step % 4], v[4 + (step + slant) % 4], v[8 + (step + 2 * slant) % 4],
                v[12 + (step + 3 * slant) % 4], block[pair >> 4 & 15], block[pair & 15]);
        }
    }
    PM_UNROLL
    for (int word = 0; word < PM_BLAKE2S_WORDS; word++)
        FOR_EACH_PART (i)
            state[word][i] ^= v[word][i] ^ v[word + 8][i];
}

/* The digests of pm_hashed_stream, for the contexts that start at each of the next HASH_BATCH
 * tokens. */
VECTOR_INLINE void hash_contexts(batch_word digest[PM_BLAKE2S_WORDS], const pm_key *key,
                                 const int32_t *context, int32_t width)
{
    PM_UNROLL
    for (int word = 0; word < PM_BLAKE2S_WORDS; word++)
        FOR_EACH_PART (i)
            digest[word][i] = (words){0} + key->absorbed[word];
    const int32_t length = 1 + width;
    for (int32_t first = 0; first < length; first += PM_BLAKE2S_BLOCK_WORDS) {
        const int32_t end = PM_MIN(first + PM_BLAKE2S_BLOCK_WORDS, length);
        const int32_t *block[PM_BLAKE2S_BLOCK_WORDS];
        for (int32_t i = 0; i < PM_BLAKE2S_BLOCK_WORDS; i++)
            block[i] = first + i > 0 && first + i < end ? context + first + i - 1 : NULL;
        compress(digest, block, 4 * (uint32_t)(PM_BLAKE2S_BLOCK_WORDS + end), end == length);
    }
}

#endif
