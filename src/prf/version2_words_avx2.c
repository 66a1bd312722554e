/* Version 2's words, 24 positions at a time, and their complements, four at a time. */
#include "prf/version2_words.h"

#if defined(__x86_64__)

#include "prf/version2.h"
#include "prf/words_avx2.h"

/* ---- BLAKE2s, with a context in each lane ---- */

/*
 * The 16 words of the state would fill every register, and compilers spill them badly. So the state
 * stays in memory, and a mix loads just its own four words, for as many positions as then fit.
 */
enum { PARTS = 3, BATCH = 8 * PARTS };
_Static_assert(BATCH <= PM_WORDS_SLACK, "the last batch reads past the text");

/* One word of the state, at each position of a batch: a vector for each part of it. */
typedef __m256i batch_word[PARTS];

#define FOR_EACH_PART(i)                                                                           \
    PM_UNROLL                                                                                      \
    for (size_t i = 0; (i) < PARTS; (i)++)

/* Whole bytes move in one shuffle. */
AVX2 static inline __m256i rotate_right(__m256i words, int bits)
{
    if (bits % 8)
        return _mm256_srli_epi32(words, bits) | _mm256_slli_epi32(words, 32 - bits);
    const int order = (int)pm_rotate_right(0x03020100, bits), next = 0x04040404;
    return _mm256_shuffle_epi8(words, _mm256_setr_epi32(order, order + next, order + 2 * next,
                                                        order + 3 * next, order, order + next,
                                                        order + 2 * next, order + 3 * next));
}

/* Half of pm_blake2s_mix. `input` has a block's word for each position, or is NULL for zeros. */
AVX2 static inline void half_mix(__m256i *a, __m256i *b, __m256i *c, __m256i *d,
                                 const int32_t *input, int d_bits, int b_bits)
{
    if (input)
        FOR_EACH_PART (i)
            a[i] = _mm256_add_epi32(a[i], load(input + 8 * i));
    FOR_EACH_PART (i)
        a[i] = _mm256_add_epi32(a[i], b[i]);
    FOR_EACH_PART (i)
        d[i] = rotate_right(d[i] ^ a[i], d_bits);
    FOR_EACH_PART (i)
        c[i] = _mm256_add_epi32(c[i], d[i]);
    FOR_EACH_PART (i)
        b[i] = rotate_right(b[i] ^ c[i], b_bits);
}

/* Not inlined, which is what keeps the rest of the state in memory. */
AVX2 __attribute__((noinline)) static void mix(__m256i *restrict a, __m256i *restrict b,
                                               __m256i *restrict c, __m256i *restrict d,
                                               const int32_t *x, const int32_t *y)
{
    half_mix(a, b, c, d, x, 16, 12);
    half_mix(a, b, c, d, y, 8, 7);
}

/* pm_blake2s_compress. Each word of `block` is an input of half_mix. */
AVX2 static inline void compress(batch_word state[PM_BLAKE2S_WORDS],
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
            v[word + 8][i] = splat(iv[word]);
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

/* The digests of pm_hashed_stream, for the contexts that start at each of the next BATCH tokens. */
AVX2 static inline void hash(batch_word digest[PM_BLAKE2S_WORDS], const pm_key *key,
                             const int32_t *context, int32_t width)
{
    PM_UNROLL
    for (int word = 0; word < PM_BLAKE2S_WORDS; word++)
        FOR_EACH_PART (i)
            digest[word][i] = splat(key->absorbed[word]);
    const int32_t length = 1 + width;
    for (int32_t first = 0; first < length; first += PM_BLAKE2S_BLOCK_WORDS) {
        const int32_t end = PM_MIN(first + PM_BLAKE2S_BLOCK_WORDS, length);
        const int32_t *block[PM_BLAKE2S_BLOCK_WORDS];
        for (int32_t i = 0; i < PM_BLAKE2S_BLOCK_WORDS; i++)
            block[i] = first + i > 0 && first + i < end ? context + first + i - 1 : NULL;
        compress(digest, block, 4 * (uint32_t)(PM_BLAKE2S_BLOCK_WORDS + end), end == length);
    }
}

/* ---- Words ---- */

typedef struct product {
    __m256i high, low;
} product;

AVX2 static inline product multiply(__m256i words, uint32_t factor)
{
    const __m256 left =
        (__m256)_mm256_mul_epu32(_mm256_unpacklo_epi32(words, words), splat(factor));
    const __m256 right =
        (__m256)_mm256_mul_epu32(_mm256_unpackhi_epi32(words, words), splat(factor));
    return (product){(__m256i)_mm256_shuffle_ps(left, right, _MM_SHUFFLE(3, 1, 3, 1)),
                     (__m256i)_mm256_shuffle_ps(left, right, _MM_SHUFFLE(2, 0, 2, 0))};
}

enum { OF_TILE, OF_TOKEN, N_WORDS };

/*
 * pm_stream_word, for one part of a batch: each index becomes its word. The two words advance
 * together, which shares their keys and hides the latency of the multiplies.
 */
AVX2 static inline void stream_words(batch_word digest[PM_BLAKE2S_WORDS], size_t part,
                                     __m256i words[N_WORDS])
{
    text_blocks state[N_WORDS];
    PM_UNROLL
    for (int i = 0; i < N_WORDS; i++)
        state[i] = (text_blocks){
            {_mm256_srli_epi32(words[i], 2), digest[0][part], digest[1][part], digest[2][part]}};
    __m256i key0 = digest[3][part], key1 = digest[4][part];
    for (int round = 0; round < PM_PHILOX_ROUNDS; round++) {
        PM_UNROLL
        for (int i = 0; i < N_WORDS; i++) {
            const __m256i *lane = state[i].lane;
            const product product0 = multiply(lane[0], PM_PHILOX_M0);
            const product product1 = multiply(lane[2], PM_PHILOX_M1);
            state[i] = (text_blocks){{product1.high ^ (lane[1] ^ key0), product1.low,
                                      product0.high ^ (lane[3] ^ key1), product0.low}};
        }
        key0 = _mm256_add_epi32(key0, splat(PM_PHILOX_W0));
        key1 = _mm256_add_epi32(key1, splat(PM_PHILOX_W1));
    }
    PM_UNROLL
    for (int i = 0; i < N_WORDS; i++)
        words[i] = select_lane(&state[i], words[i]);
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
    for (size_t first = 0; first < count; first += BATCH) {
        batch_word digest[PM_BLAKE2S_WORDS];
        hash(digest, key, padded + first, width);
        for (size_t i = first; i < PM_MIN(first + BATCH, count); i += 8) {
            const size_t part = (i - first) / 8;
            const __m256i token = load(padded + i + width);
            const __m256i tile = _mm256_srli_epi32(token, PM_TILE_BITS);
            __m256i pair[N_WORDS] = {splat(4 * PM_FIRST_TILE_GROUP) | tile, token};
            stream_words(digest, part, pair);
            store(hashes + i, digest[0][part]);
            store_pairs(words + 2 * i, pair[OF_TILE] ^ (token & splat(PM_TILE - 1)),
                        pair[OF_TOKEN]);
        }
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
