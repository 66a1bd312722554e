#include "prf/philox_words.h"

#include "base/cpu.h"
#include "prf/philox.h"

void pm_philox_words_scalar(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                            uint32_t *hashes, uint32_t *words)
{
    for (size_t i = 0; i < count; i++) {
        const pm_stream stream = pm_keyed_stream(key, padded + i, width);
        hashes[i] = stream.counter[0];
        words[i] = pm_stream_word(&stream, padded[i + (size_t)width]);
    }
}

void pm_philox_words(uint64_t key, const int32_t *padded, int32_t width, size_t count,
                     uint32_t *hashes, uint32_t *words)
{
    pm_words_fn *fastest = pm_philox_words_scalar;
#if defined(__x86_64__)
    if (count > PM_FEW_WORDS && pm_cpu_has_avx512())
        fastest = pm_philox_words_avx512;
    else if (pm_cpu_has_avx2())
        fastest = pm_philox_words_avx2;
#endif
    fastest(key, padded, width, count, hashes, words);
}

static void words_under(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                        uint32_t *hashes, uint32_t *words)
{
    pm_philox_words(key->limbs[0], padded, width, count, hashes, words);
}

/* The subtraction is exact. */
void pm_philox_complements(const uint32_t *words, const uint32_t *positions, size_t count,
                           double *complements)
{
    for (size_t i = 0; i < count; i++)
        complements[i] = 1.0 - pm_uniform(words[positions[i]]);
}

const pm_prf *pm_philox_prf(void)
{
    static const pm_prf prf = {.name = "philox",
                               .key_size = PM_RAW_KEY_SIZE,
                               .salt = "philomark-v1",
                               .can_mark = true,
                               .version = PM_PRF_V1,
                               .words = words_under,
                               .complements = pm_philox_complements,
                               .complement_bits = 24};
    return &prf;
}
