/* Version 2's words, eight positions at a time, and their complements, four at a time. */
#include "prf/version2_words.h"

#if defined(__x86_64__)

#include "prf/philox_avx2.h"
#include "prf/version2.h"

/* ---- BLAKE2s, with a context in each lane ---- */

/* Whole bytes move in one shuffle. */
AVX2 static inline __m256i rotate_right(__m256i words, int bits)
{
    if (bits % 8)
        return _mm256_srli_epi32(words, bits) | _mm256_slli_epi32(words, 32 - bits);
    const __m256i first_bytes =
        _mm256_broadcastsi128_si256(_mm_setr_epi32(0x00000000, 0x04040404, 0x08080808, 0x0C0C0C0C));
    return _mm256_shuffle_epi8(words, first_bytes | splat(pm_rotate_right(0x03020100, bits)));
}

/* pm_blake2s_mix. `b` is the last to be ready, so it is added last. */
AVX2 static inline void mix(__m256i v[16], int step, __m256i x, __m256i y)
{
    const int slant = step / 4;
    __m256i *a = &v[step % 4], *b = &v[4 + (step + slant) % 4];
    __m256i *c = &v[8 + (step + 2 * slant) % 4], *d = &v[12 + (step + 3 * slant) % 4];
    *a = _mm256_add_epi32(_mm256_add_epi32(*a, x), *b);
    *d = rotate_right(*d ^ *a, 16);
    *c = _mm256_add_epi32(*c, *d);
    *b = rotate_right(*b ^ *c, 12);
    *a = _mm256_add_epi32(_mm256_add_epi32(*a, y), *b);
    *d = rotate_right(*d ^ *a, 8);
    *c = _mm256_add_epi32(*c, *d);
    *b = rotate_right(*b ^ *c, 7);
}

/* pm_blake2s_compress. */
AVX2 static inline void compress(__m256i state[PM_BLAKE2S_WORDS],
                                 const __m256i block[PM_BLAKE2S_BLOCK_WORDS], uint32_t bytes,
                                 bool is_last)
{
    const uint32_t iv[] = PM_BLAKE2S_IV;
    const uint64_t schedule[] = PM_BLAKE2S_SCHEDULE;
    __m256i v[16];
    PM_UNROLL
    for (int i = 0; i < PM_BLAKE2S_WORDS; i++) {
        v[i] = state[i];
        v[i + 8] = splat(iv[i]);
    }
    v[12] ^= splat(bytes);
    v[14] ^= splat(is_last ? UINT32_MAX : 0);
    PM_UNROLL
    for (int round = 0; round < PM_BLAKE2S_ROUNDS; round++) {
        PM_UNROLL
        for (int step = 0; step < 8; step++) {
            const uint64_t pair = schedule[round] >> (56 - 8 * step);
            mix(v, step, block[pair >> 4 & 15], block[pair & 15]);
        }
    }
    PM_UNROLL
    for (int i = 0; i < PM_BLAKE2S_WORDS; i++)
        state[i] ^= v[i] ^ v[i + 8];
}

/* The digests of pm_hashed_stream, for the contexts that start at context[0] to context[7]. */
AVX2 static inline void hash(__m256i digest[PM_BLAKE2S_WORDS], const pm_key *key,
                             const int32_t *context, int32_t width)
{
    PM_UNROLL
    for (int i = 0; i < PM_BLAKE2S_WORDS; i++)
        digest[i] = splat(key->absorbed[i]);
    const int32_t length = 1 + width;
    for (int32_t first = 0; first < length; first += PM_BLAKE2S_BLOCK_WORDS) {
        const int32_t end = PM_MIN(first + PM_BLAKE2S_BLOCK_WORDS, length);
        __m256i block[PM_BLAKE2S_BLOCK_WORDS];
        PM_UNROLL
        for (int32_t i = 0; i < PM_BLAKE2S_BLOCK_WORDS; i++)
            block[i] = first + i > 0 && first + i < end ? load(context + first + i - 1) : splat(0);
        compress(digest, block, 4 * (uint32_t)(PM_BLAKE2S_BLOCK_WORDS + end), end == length);
    }
}

/* ---- Words ---- */

/* The even or the odd positions, where Philox wants them. */
AVX2 static inline __m256i of_parity(__m256i words, int parity)
{
    return parity == EVEN ? words : _mm256_srli_epi64(words, 32);
}

/* Word `index` of each digest's stream. */
AVX2 static inline __m256i stream_word(const __m256i digest[PM_BLAKE2S_WORDS], __m256i index)
{
    four_blocks state[PARITIES];
    four_keys key[PARITIES];
    PM_UNROLL
    for (int parity = EVEN; parity < PARITIES; parity++) {
        state[parity].lane[0] = of_parity(_mm256_srli_epi32(index, 2), parity);
        PM_UNROLL
        for (int i = 0; i < 3; i++)
            state[parity].lane[1 + i] = of_parity(digest[i], parity);
        key[parity] = (four_keys){of_parity(digest[3], parity), of_parity(digest[4], parity)};
    }
    philox(state, key);
    return interleave(select_lane(&state[EVEN], index),
                      select_lane(&state[ODD], of_parity(index, ODD)));
}

AVX2 static inline void store_pairs(uint32_t *out, __m256i firsts, __m256i seconds)
{
    const __m256i low = _mm256_unpacklo_epi32(firsts, seconds);
    const __m256i high = _mm256_unpackhi_epi32(firsts, seconds);
    store(out, _mm256_permute2x128_si256(low, high, 0x20));
    store(out + 8, _mm256_permute2x128_si256(low, high, 0x31));
}

AVX2 void pm_version2_words_avx2(const pm_key *key, const int32_t *padded, int32_t width,
                                 size_t count, uint32_t *hashes, uint32_t *words)
{
    for (size_t i = 0; i < count; i += 8) {
        __m256i digest[PM_BLAKE2S_WORDS];
        hash(digest, key, padded + i, width);
        store(hashes + i, digest[0]);

        const __m256i token = load(padded + i + width);
        const __m256i tile = _mm256_srli_epi32(token, PM_TILE_BITS);
        const __m256i tile_word = stream_word(digest, splat(4 * PM_FIRST_TILE_GROUP) | tile);
        store_pairs(words + 2 * i, tile_word ^ (token & splat(PM_TILE - 1)),
                    stream_word(digest, token));
    }
}

/* ---- Complements ---- */

/* n + 0.5 for each n below 2^32, exactly: n becomes the low bits of 2^52. */
AVX2 static inline __m256d plus_half(__m256i n)
{
    return (__m256d)(n | (__m256i)_mm256_set1_pd(0x1p52)) - (0x1p52 - 0.5);
}

AVX2 static inline long long pair_at(const uint32_t *words, size_t position)
{
    long long pair;
    memcpy(&pair, &words[2 * position], sizeof pair);
    return pair;
}

AVX2 void pm_version2_complements_avx2(const uint32_t *words, const uint32_t *positions,
                                       size_t count, double *complements)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        const __m256i pairs = {pair_at(words, positions[i]), pair_at(words, positions[i + 1]),
                               pair_at(words, positions[i + 2]), pair_at(words, positions[i + 3])};
        const __m256d tile_u =
            plus_half(_mm256_srli_epi64(pairs & UINT32_MAX, PM_TILE_BITS)) * (PM_TILE * 0x1p-32);
        __m256d root = 1 - tile_u, divisor = _mm256_set1_pd(1);
        PM_UNROLL
        for (int halving = 0; halving < PM_TILE_BITS; halving++) {
            root = _mm256_sqrt_pd(root);
            divisor *= 1 + root;
        }
        const __m256d leader = tile_u / divisor;
        const __m256d leads = (__m256d)((pairs & (PM_TILE - 1)) == 0);
        const __m256d u =
            _mm256_andnot_pd(leads, plus_half(_mm256_srli_epi64(pairs, 32)) * 0x1p-32);
        _mm256_storeu_pd(complements + i, leader + (1 - leader) * u);
    }
    pm_version2_complements_scalar(words, positions + i, count - i, complements + i);
}

#endif
