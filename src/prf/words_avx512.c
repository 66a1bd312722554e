#define LANES 16
#include "prf/philox_words.h"
#include "prf/vector_words.h"
#include "prf/version2_words.h"

/* Compilers make one instruction of this. */
VECTOR_INLINE words rotate_right(words lanes, int bits)
{
    return lanes >> bits | lanes << (32 - bits);
}

VECTOR_INLINE wides where_bit(wides indexes, uint64_t bit, wides set, wides clear)
{
    const wides mask = (wides)((indexes & bit) != 0);
    return (mask & set) | (~mask & clear);
}

VECTOR_INLINE wides select_lane(const blocks *from, wides indexes)
{
    return where_bit(indexes, 2, where_bit(indexes, 1, from->lane[3], from->lane[2]),
                     where_bit(indexes, 1, from->lane[1], from->lane[0]));
}

VECTOR_INLINE void store_pairs(uint32_t *out, words firsts, words seconds)
{
    const words order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    for (uint32_t half = 0; half < 2; half++)
        store_words(out + half * LANES,
                    (words)_mm512_permutex2var_epi32(
                        (__m512i)firsts, (__m512i)(order + half * LANES / 2), (__m512i)seconds));
}

void pm_philox_words_avx512(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                            uint32_t *hashes, uint32_t *found)
{
    version1_words(key, padded, width, count, hashes, found);
}

void pm_version2_words_avx512(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                              uint32_t *hashes, uint32_t *found)
{
    version2_words(key, padded, width, count, hashes, found);
}
