/*
 * Prints a digest of version 2's keys, words, clocks and complements at every width. Another
 * architecture must print the same as this one, which version2.c holds to the known answers.
 * It needs nothing but libc and libm, so that it can be cross-compiled.
 */
#include "prf/version2.h"
#include "support/dice.h"

#include <inttypes.h>
#include <stdio.h>

enum { COUNT = 1000, ROOM = COUNT + PM_WORDS_SLACK };

static void stir(uint64_t *digest, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *digest = (*digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3u;
}

static void stir_text(uint64_t *digest, dice *seed, int32_t width)
{
    const pm_prf *prf = pm_version2_prf();
    pm_key key;
    for (size_t i = 0; i < PM_COUNT(key.limbs); i++)
        key.limbs[i] = roll_bits(seed);
    prf->absorb_key(&key);

    int32_t padded[PM_MAX_CONTEXT_WIDTH + ROOM];
    for (int32_t i = 0; i < width + ROOM; i++)
        padded[i] = i < width ? PM_NO_TOKEN : roll(seed, INT32_MAX);
    uint32_t hashes[ROOM], words[2 * ROOM], positions[COUNT];
    prf->words(&key, padded, width, COUNT, hashes, words);

    float clocks[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        const pm_stream stream = pm_hashed_stream(&key, padded + i, width);
        const int32_t token = padded[i + (size_t)width];
        clocks[i] =
            pm_clock(pm_tile_word(&stream, token / PM_TILE), token, pm_stream_word(&stream, token));
        positions[i] = (uint32_t)i;
    }
    double complements[COUNT];
    prf->complements(words, positions, COUNT, complements);

    stir(digest, hashes, COUNT * sizeof *hashes);
    stir(digest, words, COUNT * sizeof(uint32_t[2]));
    stir(digest, clocks, sizeof clocks);
    stir(digest, complements, sizeof complements);
}

int main(void)
{
    uint64_t digest = 1;
    dice seed = {1};
    for (int32_t width = 1; width <= PM_MAX_CONTEXT_WIDTH; width++)
        stir_text(&digest, &seed, width);
    printf("%016" PRIx64 "\n", digest);
    return 0;
}
