/*
 * pm_philox_words_scalar, eight positions at a time.
 *
 * Each 32-bit value sits in the low half of a 64-bit lane, where the widening multiply wants it,
 * and the high halves hold junk. So a vector holds four positions: the even ones or the odd ones.
 */
#include "prf/philox_words.h"

#if defined(__x86_64__)

#include "prf/words_avx2.h"

enum { EVEN, ODD, PARITIES };

/* All eight positions in order. */
AVX2 static inline __m256i interleave(__m256i even, __m256i odd)
{
    return _mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xAA);
}

/* pm_philox. The two parities advance together, to hide the latency of the multiplies. */
AVX2 static inline void philox(text_blocks state[PARITIES], __m256i key0[PARITIES], __m256i key1)
{
    PM_UNROLL
    for (int round = 0; round < PM_PHILOX_ROUNDS; round++) {
        PM_UNROLL
        for (int parity = EVEN; parity < PARITIES; parity++) {
            __m256i *lane = state[parity].lane;
            const __m256i product0 = _mm256_mul_epu32(lane[0], splat(PM_PHILOX_M0));
            const __m256i product1 = _mm256_mul_epu32(lane[2], splat(PM_PHILOX_M1));
            lane[0] = _mm256_srli_epi64(product1, 32) ^ (lane[1] ^ key0[parity]);
            lane[1] = product1;
            lane[2] = _mm256_srli_epi64(product0, 32) ^ (lane[3] ^ key1);
            lane[3] = product0;
            key0[parity] = _mm256_add_epi32(key0[parity], splat(PM_PHILOX_W0));
        }
        key1 = _mm256_add_epi32(key1, splat(PM_PHILOX_W1));
    }
}

/* The state of pm_keyed_stream, for the contexts that start at context[0] to context[7]. */
AVX2 static inline void absorb(text_blocks state[PARITIES], uint64_t key, const int32_t *context,
                               int32_t width)
{
    state[EVEN] = state[ODD] =
        (text_blocks){{splat(PM_DOMAIN_CONTEXT), splat((uint32_t)width), splat(0), splat(0)}};
    for (int32_t offset = 0; offset < width; offset += 4) {
        PM_UNROLL
        for (int32_t i = 0; i < 4; i++) {
            const bool inside = offset + i < width;
            state[EVEN].lane[i] ^= inside ? load(context + offset + i) : splat(~(uint32_t)i);
            state[ODD].lane[i] ^= inside ? load(context + offset + i + 1) : splat(~(uint32_t)i);
        }
        const __m256i key0 = splat((uint32_t)key ^ (uint32_t)offset);
        philox(state, (__m256i[]){key0, key0}, splat((uint32_t)(key >> 32)));
    }
}

AVX2 void pm_philox_words_avx2(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                               uint32_t *hashes, uint32_t *words)
{
    for (size_t i = 0; i < count; i += 8) {
        text_blocks state[PARITIES];
        absorb(state, key, padded + i, width);
        store(hashes + i, interleave(state[EVEN].lane[0], state[ODD].lane[0]));

        __m256i token[PARITIES], key0[PARITIES];
        PM_UNROLL
        for (int parity = EVEN; parity < PARITIES; parity++) {
            const __m256i *lane = state[parity].lane;
            token[parity] = load(padded + i + width + parity);
            key0[parity] = splat((uint32_t)key) ^ lane[3];
            const text_blocks counter = {
                {_mm256_srli_epi32(token[parity], 2), lane[0], lane[1], lane[2]}};
            state[parity] = counter;
        }
        philox(state, key0, splat((uint32_t)(key >> 32) ^ PM_DOMAIN_TOKEN));
        store(words + i, interleave(select_lane(&state[EVEN], token[EVEN]),
                                    select_lane(&state[ODD], token[ODD])));
    }
}

#endif
