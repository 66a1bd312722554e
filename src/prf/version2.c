#include "prf/version2.h"

#include <openssl/crypto.h>

static void absorb_key(pm_key *key)
{
    uint32_t block[PM_BLAKE2S_BLOCK_WORDS] = {0};
    for (int i = 0; i < PM_BLAKE2S_WORDS; i++)
        block[i] = __builtin_bswap32((uint32_t)(key->limbs[i / 2] >> (i % 2 ? 0 : 32)));
    *key = (pm_key){.absorbed = PM_BLAKE2S_IV};
    key->absorbed[0] ^= PM_BLAKE2S_PARAMETERS;
    pm_blake2s_compress(key->absorbed, block, sizeof block, false);
    OPENSSL_cleanse(block, sizeof block);
}

/* Each token's word is its chance to have a later clock, to 32 bits. */
static void words(const pm_key *key, const int32_t *padded, int32_t width, size_t count,
                  uint32_t *hashes, uint32_t *words)
{
    for (size_t i = 0; i < count; i++) {
        const pm_stream stream = pm_hashed_stream(key, padded + i, width);
        const int32_t token = padded[i + (size_t)width];
        const double clock =
            pm_clock(pm_tile_word(&stream, token / PM_TILE), token, pm_stream_word(&stream, token));
        hashes[i] = stream.counter[0];
        words[i] = (uint32_t)(exp(-clock) * UINT32_MAX);
    }
}

const pm_prf *pm_version2_prf(void)
{
    static const pm_prf prf = {.name = "blake2s-philox-v2",
                               .key_size = PM_MAX_KEY_SIZE,
                               .salt = "philomark-v2",
                               .can_mark = true,
                               .version = PM_PRF_V2,
                               .absorb_key = absorb_key,
                               .words = words};
    return &prf;
}
