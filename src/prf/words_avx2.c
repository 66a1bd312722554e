#define LANES 8
#include "prf/philox_words.h"
#include "prf/vector_words.h"
#include "prf/version2_words.h"

/* Whole bytes move in one shuffle. */
VECTOR_INLINE words rotate_right(words lanes, int bits)
{
    if (bits % 8)
        return lanes >> bits | lanes << (32 - bits);
    const words order =
        pm_rotate_right(0x03020100, bits) + (words){0, 1, 2, 3, 0, 1, 2, 3} * 0x04040404;
    return (words)_mm256_shuffle_epi8((__m256i)lanes, (__m256i)order);
}

VECTOR_INLINE wides select_lane(const blocks *from, wides indexes)
{
    const __m256 bit0 = (__m256)(indexes << 31), bit1 = (__m256)(indexes << 30);
    const __m256 low = _mm256_blendv_ps((__m256)from->lane[0], (__m256)from->lane[1], bit0);
    const __m256 high = _mm256_blendv_ps((__m256)from->lane[2], (__m256)from->lane[3], bit0);
    return (wides)_mm256_blendv_ps(low, high, bit1);
}

VECTOR_INLINE void store_pairs(uint32_t *out, words firsts, words seconds)
{
    const __m256i low = _mm256_unpacklo_epi32((__m256i)firsts, (__m256i)seconds);
    const __m256i high = _mm256_unpackhi_epi32((__m256i)firsts, (__m256i)seconds);
    store_words(out, (words)_mm256_permute2x128_si256(low, high, 0x20));
    store_words(out + LANES, (words)_mm256_permute2x128_si256(low, high, 0x31));
}

void pm_philox_words_avx2(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                          uint32_t *hashes, uint32_t *found)
{
    version1_words(key, padded, width, count, hashes, found);
}

void pm_version2_words_avx2(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                            uint32_t *hashes, uint32_t *found)
{
    version2_words(key, padded, width, count, hashes, found);
}

/* ---- Version 2's complements, four at a time ---- */

/* n + 0.5 for each n below 2^32, exactly: n becomes the low bits of 2^52. */
static inline __m256d plus_half(__m256i n)
{
    return (__m256d)(n | (__m256i)_mm256_set1_pd(0x1p52)) - (0x1p52 - 0.5);
}

static inline long long pair_at(const uint32_t *found, size_t position)
{
    long long pair;
    memcpy(&pair, &found[2 * position], sizeof pair);
    return pair;
}

void pm_version2_complements_avx2(const uint32_t *found, const uint32_t *positions, size_t count,
                                  double *complements)
{
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        const __m256i pairs = {pair_at(found, positions[i]), pair_at(found, positions[i + 1]),
                               pair_at(found, positions[i + 2]), pair_at(found, positions[i + 3])};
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
    pm_version2_complements_scalar(found, positions + i, count - i, complements + i);
}
