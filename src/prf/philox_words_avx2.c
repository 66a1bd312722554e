/* pm_philox_words_scalar, eight positions at a time. */
#include "prf/philox_words.h"

#if defined(__x86_64__)

#include "prf/philox_avx2.h"

/* The state of pm_keyed_stream, for the contexts that start at context[0] to context[7]. */
AVX2 static inline void absorb(four_blocks state[PARITIES], uint64_t key, const int32_t *context,
                               int32_t width)
{
    state[EVEN] = state[ODD] =
        (four_blocks){{splat(PM_DOMAIN_CONTEXT), splat((uint32_t)width), splat(0), splat(0)}};
    for (int32_t offset = 0; offset < width; offset += 4) {
        PM_UNROLL
        for (int32_t i = 0; i < 4; i++) {
            const bool inside = offset + i < width;
            state[EVEN].lane[i] ^= inside ? load(context + offset + i) : splat(~(uint32_t)i);
            state[ODD].lane[i] ^= inside ? load(context + offset + i + 1) : splat(~(uint32_t)i);
        }
        const four_keys both = {splat((uint32_t)key ^ (uint32_t)offset),
                                splat((uint32_t)(key >> 32))};
        philox(state, (four_keys[]){both, both});
    }
}

AVX2 void pm_philox_words_avx2(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                               uint32_t *hashes, uint32_t *words)
{
    for (size_t i = 0; i < count; i += 8) {
        four_blocks state[PARITIES];
        absorb(state, key, padded + i, width);
        store(hashes + i, interleave(state[EVEN].lane[0], state[ODD].lane[0]));

        __m256i token[PARITIES];
        four_keys stream_key[PARITIES];
        PM_UNROLL
        for (int parity = EVEN; parity < PARITIES; parity++) {
            const __m256i *lane = state[parity].lane;
            token[parity] = load(padded + i + width + parity);
            stream_key[parity] = (four_keys){splat((uint32_t)key) ^ lane[3],
                                             splat((uint32_t)(key >> 32) ^ PM_DOMAIN_TOKEN)};
            const four_blocks counter = {
                {_mm256_srli_epi32(token[parity], 2), lane[0], lane[1], lane[2]}};
            state[parity] = counter;
        }
        philox(state, stream_key);
        store(words + i, interleave(select_lane(&state[EVEN], token[EVEN]),
                                    select_lane(&state[ODD], token[ODD])));
    }
}

#endif
