#include "prf/version2.h"
#include "base/cpu.h"
#include "config/config.h"
#include "prf/version2_words.h"
#include "support/dice.h"
#include "support/fixtures.h"
#include "support/vectors.h"

#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>

#define STREAM_WORDS 5 /* of the digest */

static uint32_t word_at(json_object *array, size_t index)
{
    return (uint32_t)json_object_get_int64(json_object_array_get_idx(array, index));
}

static void assert_is_stream_of(const uint32_t *digest, const pm_stream *stream, int32_t width)
{
    const uint32_t found[STREAM_WORDS] = {stream->counter[0], stream->counter[1],
                                          stream->counter[2], stream->key[0], stream->key[1]};
    cr_assert_arr_eq(found, digest, sizeof found, "width %d", width);
}

static void openssl_digest(const uint8_t key[PM_MAX_KEY_SIZE], const int32_t *context,
                           int32_t width, uint32_t digest[PM_BLAKE2S_WORDS])
{
    uint8_t message[4 * (1 + PM_MAX_CONTEXT_WIDTH)] = {0}, bytes[4 * PM_BLAKE2S_WORDS];
    for (int32_t i = 0; i < 4 * width; i++)
        message[4 + i] = (uint8_t)((uint32_t)context[i / 4] >> 8 * (i % 4));
    size_t size = 0;
    cr_assert(EVP_Q_mac(NULL, "BLAKE2SMAC", NULL, NULL, NULL, key, PM_MAX_KEY_SIZE, message,
                        4 * (size_t)(1 + width), bytes, sizeof bytes, &size));
    cr_assert_eq(size, sizeof bytes);
    memset(digest, 0, sizeof bytes);
    for (size_t i = 0; i < size; i++)
        digest[i / 4] |= (uint32_t)bytes[i] << 8 * (i % 4);
}

static pm_key roll_key(dice *seed, uint8_t bytes[PM_MAX_KEY_SIZE])
{
    for (size_t i = 0; i < PM_MAX_KEY_SIZE; i++)
        bytes[i] = (uint8_t)roll_bits(seed);
    pm_key key = pm_key_of_bytes(bytes, PM_MAX_KEY_SIZE);
    pm_version2_prf()->absorb_key(&key);
    return key;
}

Test(version2, the_hash_is_openssls_keyed_blake2s_at_every_width)
{
    dice seed = {1};
    for (int trial = 0; trial < 20 * PM_MAX_CONTEXT_WIDTH; trial++) {
        const int32_t width = 1 + trial % PM_MAX_CONTEXT_WIDTH;
        uint8_t bytes[PM_MAX_KEY_SIZE];
        const pm_key key = roll_key(&seed, bytes);
        int32_t context[PM_MAX_CONTEXT_WIDTH];
        for (size_t i = 0; i < PM_COUNT(context); i++)
            context[i] = one_in(&seed, 8) ? PM_NO_TOKEN : roll(&seed, INT32_MAX);

        uint32_t digest[PM_BLAKE2S_WORDS];
        openssl_digest(bytes, context, width, digest);
        const pm_stream stream = pm_hashed_stream(&key, context, width);
        assert_is_stream_of(digest, &stream, width);
    }
}

/* Whichever form this processor chooses. Its words show all of the digest that is used. */
Test(version2, the_words_of_a_text_follow_from_openssls_digests_at_every_width)
{
    enum { COUNT = 2 * PM_WORDS_SLACK + 1, ROOM = COUNT + PM_WORDS_SLACK };
    dice seed = {5};
    for (int32_t width = 1; width <= PM_MAX_CONTEXT_WIDTH; width++) {
        uint8_t bytes[PM_MAX_KEY_SIZE];
        const pm_key key = roll_key(&seed, bytes);
        int32_t padded[PM_MAX_CONTEXT_WIDTH + ROOM];
        for (int32_t i = 0; i < width + ROOM; i++)
            padded[i] = i < width ? PM_NO_TOKEN : roll(&seed, INT32_MAX);
        uint32_t hashes[ROOM], words[2 * ROOM], d[PM_BLAKE2S_WORDS];
        pm_version2_prf()->words(&key, padded, width, COUNT, hashes, words);
        for (size_t i = 0; i < COUNT; i++) {
            openssl_digest(bytes, padded + i, width, d);
            const pm_stream stream = {{d[0], d[1], d[2]}, {d[3], d[4]}, PM_PRF_V2};
            const int32_t token = padded[i + (size_t)width];
            const uint32_t tile_word = pm_tile_word(&stream, token / PM_TILE);
            cr_assert(hashes[i] == d[0] &&
                          words[2 * i] == (tile_word ^ (uint32_t)token % PM_TILE) &&
                          words[2 * i + 1] == pm_stream_word(&stream, token),
                      "width %d, position %zu", width, i);
        }
    }
}

static pm_config *known_config(json_object *root)
{
    setenv("SECRET", field_string(root, "secret"), 1);
    return config_from("{prf: blake2s-philox-v2, secret_env: SECRET, key_label: %s}",
                       field_string(root, "label"));
}

Test(version2, a_secret_gives_the_known_key)
{
    json_object *root = vectors_load("v2.json");
    pm_config *config = known_config(root);
    const uint64_t *limbs = config->profiles[0].key.limbs;
    char digits[2 * PM_MAX_KEY_SIZE + 1];
    for (size_t i = 0; i < PM_MAX_KEY_SIZE / 8; i++)
        snprintf(digits + 16 * i, 17, "%016llx", (unsigned long long)limbs[i]);
    cr_assert_str_eq(digits, field_string(root, "key"));
    pm_config_destroy(config);
    json_object_put(root);
}

/* Sampling reads a clock as a float, and detection as 1 - exp(-clock) in a double. */
static void assert_clock(const pm_key *key, const int32_t *context, int32_t width, int32_t token,
                         json_object *known)
{
    const double clock = json_object_get_double(known);
    const pm_stream stream = pm_hashed_stream(key, context, width);
    const float sampled =
        pm_clock(pm_tile_word(&stream, token / PM_TILE), token, pm_stream_word(&stream, token));
    cr_assert_float_eq(sampled, clock, 1e-6 * clock, "token %d", token);

    int32_t padded[PM_MAX_CONTEXT_WIDTH + 1 + PM_WORDS_SLACK] = {0};
    memcpy(padded, context, (size_t)width * sizeof *context);
    padded[width] = token;
    uint32_t hashes[1 + PM_WORDS_SLACK], words[2 * (1 + PM_WORDS_SLACK)];
    double complement;
    pm_version2_prf()->words(key, padded, width, 1, hashes, words);
    pm_version2_prf()->complements(words, (uint32_t[]){0}, 1, &complement);
    cr_assert_float_eq(complement, -expm1(-clock), 1e-14 * complement, "token %d", token);
}

Test(version2, gives_the_known_words_and_clocks)
{
    json_object *root = vectors_load("v2.json");
    pm_config *config = known_config(root);
    const pm_key *key = pm_config_mark(config)->keys;
    FOR_EACH (known, field(root, "clocks")) {
        size_t length;
        int32_t *context = as_tokens(field(known, "context"), &length);
        const int32_t width = (int32_t)length;
        const pm_stream stream = pm_hashed_stream(key, context, width);
        uint32_t digest[STREAM_WORDS];
        for (size_t i = 0; i < STREAM_WORDS; i++)
            digest[i] = word_at(field(known, "state"), i);
        assert_is_stream_of(digest, &stream, width);

        FOR_EACH (item, field(root, "tokens")) {
            const int32_t token = json_object_get_int(item);
            cr_assert_eq(pm_tile_word(&stream, token / PM_TILE),
                         word_at(field(known, "tile_words"), item_index));
            cr_assert_eq(pm_stream_word(&stream, token),
                         word_at(field(known, "token_words"), item_index));
            assert_clock(key, context, width, token,
                         json_object_array_get_idx(field(known, "clocks"), item_index));
        }
        json_object *first_tile = field(known, "first_tile_clocks");
        if (first_tile) {
            FOR_EACH (clock, first_tile)
                assert_clock(key, context, width, (int32_t)clock_index, clock);
        }
        free(context);
    }
    pm_config_destroy(config);
    json_object_put(root);
}

enum { N_PAIRS = 4099 };

/* Pairs of words, among them leaders and the ends of both ranges. */
static void fill_pairs(dice *seed, uint32_t words[2 * N_PAIRS])
{
    const uint32_t edges[] = {0, 1, PM_TILE, UINT32_MAX - (PM_TILE - 1), UINT32_MAX};
    for (size_t i = 0; i < (size_t)2 * N_PAIRS; i++)
        words[i] = one_in(seed, 4) ? ROLL_ONE_OF(seed, edges)
                                   : (uint32_t)roll_bits(seed) >> roll(seed, 2) * roll(seed, 32);
}

Test(version2, complements_are_exact_over_the_whole_range)
{
    uint32_t words[2 * N_PAIRS];
    fill_pairs(&(dice){2}, words);
    double smallest = 1;
    for (uint32_t i = 0; i < N_PAIRS; i++) {
        const uint32_t *pair = &words[2 * (size_t)i];
        long double clock = -log1pl(-((pair[0] >> 6) + 0.5L) / 0x1p26L) / 64;
        if (pair[0] % 64 != 0)
            clock -= log1pl(-(pair[1] + 0.5L) / 0x1p32L);
        double complement;
        pm_version2_complements_scalar(words, &i, 1, &complement);
        cr_assert_float_eq(complement, (double)-expm1l(-clock), 2e-15 * complement, "pair %u", i);
        cr_assert_lt(complement, 1);
        smallest = fmin(smallest, complement);
    }
    cr_assert_eq(ilogb(smallest), -pm_version2_prf()->complement_bits);
}

#if defined(__x86_64__)

static void need_avx2(void)
{
    if (!pm_cpu_has_avx2())
        cr_skip_test("this processor has no AVX2");
}

Test(version2, the_vector_complements_equal_the_scalar_ones)
{
    need_avx2();
    dice seed = {4};
    static uint32_t words[2 * N_PAIRS], positions[N_PAIRS];
    static double scalar[N_PAIRS], vector[N_PAIRS];
    for (size_t count = N_PAIRS - 16; count <= N_PAIRS; count++) {
        fill_pairs(&seed, words);
        for (size_t i = 0; i < count; i++)
            positions[i] = (uint32_t)roll(&seed, N_PAIRS);
        pm_version2_complements_scalar(words, positions, count, scalar);
        pm_version2_complements_avx2(words, positions, count, vector);
        size_t wrong = 0;
        for (size_t i = 0; i < N_PAIRS; i++)
            wrong += scalar[i] != vector[i];
        cr_assert_eq(wrong, 0, "count %zu", count);
    }
}

#else

Test(version2, the_vector_paths_equal_the_scalar_ones)
{
    cr_skip_test("not an x86 processor");
}

#endif
