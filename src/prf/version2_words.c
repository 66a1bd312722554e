#include "prf/version2_words.h"

#include "base/cpu.h"
#include "prf/version2.h"

static void absorb_key(pm_key *key)
{
    uint32_t block[PM_BLAKE2S_BLOCK_WORDS] = {0};
    for (int i = 0; i < PM_BLAKE2S_WORDS; i++)
        block[i] = __builtin_bswap32((uint32_t)(key->limbs[i / 2] >> (i % 2 ? 0 : 32)));
    *key = (pm_key){.absorbed = PM_BLAKE2S_IV};
    key->absorbed[0] ^= PM_BLAKE2S_PARAMETERS;
    pm_blake2s_compress(key->absorbed, block, sizeof block, false);
    explicit_bzero(block, sizeof block);
}

void pm_version2_words_scalar(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                              uint32_t *hashes, uint32_t *words)
{
    for (size_t i = 0; i < count; i++) {
        const pm_stream stream = pm_hashed_stream(key, padded + i, width);
        const int32_t token = padded[i + (size_t)width];
        hashes[i] = stream.counter[0];
        words[2 * i] = pm_tile_word(&stream, token / PM_TILE) ^ (uint32_t)token % PM_TILE;
        words[2 * i + 1] = pm_stream_word(&stream, token);
    }
}

/*
 * 1 - exp(-least), which is 1 - (1 - u)^(1/64). Since 1 - x = (1 - sqrt(x)) (1 + sqrt(x)), six
 * roots give it with no cancellation, and by exactly rounded operations alone.
 */
static double leader_complement(uint32_t tile_word)
{
    const double u = ((tile_word >> PM_TILE_BITS) + 0.5) * (PM_TILE * 0x1p-32);
    double root = 1 - u, divisor = 1;
    for (int i = 0; i < PM_TILE_BITS; i++) {
        root = sqrt(root);
        divisor *= 1 + root;
    }
    return u / divisor;
}

/* Any other token's clock is later by -ln(1 - u), which takes the share u of what is left. */
void pm_version2_complements_scalar(const uint32_t *words, const uint32_t *positions, size_t count,
                                    double *complements)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t *pair = &words[2 * (size_t)positions[i]];
        const double leader = leader_complement(pair[0]);
        const double u = pair[0] % PM_TILE == 0 ? 0 : (pair[1] + 0.5) * 0x1p-32;
        complements[i] = leader + (1 - leader) * u;
    }
}

static void words_under(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                        uint32_t *hashes, uint32_t *words)
{
    pm_version2_words_fn *fastest = pm_version2_words_scalar;
#if defined(__x86_64__)
    if (count > PM_FEW_WORDS && pm_cpu_has_avx512())
        fastest = pm_version2_words_avx512;
    else if (pm_cpu_has_avx2())
        fastest = pm_version2_words_avx2;
#endif
    fastest(key, padded, width, count, hashes, words);
}

static void complements_of(const uint32_t *words, const uint32_t *positions, size_t count,
                           double *complements)
{
    pm_complements_fn *fastest = pm_version2_complements_scalar;
#if defined(__x86_64__)
    if (pm_cpu_has_avx2())
        fastest = pm_version2_complements_avx2;
#endif
    fastest(words, positions, count, complements);
}

const pm_prf *pm_version2_prf(void)
{
    static const pm_prf prf = {.name = "blake2s-philox-v2",
                               .key_size = PM_MAX_KEY_SIZE,
                               .salt = "philomark-v2",
                               .can_mark = true,
                               .version = PM_PRF_V2,
                               .absorb_key = absorb_key,
                               .words = words_under,
                               .has_wide_words = true,
                               .complements = complements_of,
                               .complement_bits = 33};
    return &prf;
}
