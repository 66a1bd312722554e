/* Each instruction set's words of a text, held to the scalar ones. */
#include "base/cpu.h"
#include "prf/context.h"
#include "prf/philox_words.h"
#include "prf/version2_words.h"
#include "support/dice.h"

#include <criterion/criterion.h>

enum { MOST = 3 * PM_WORDS_SLACK };

/* Each array is no larger than promised, so that a sanitizer sees any step too far. */
static void check(dice *seed, int32_t width, pm_words_fn *version1, pm_version2_words_fn *version2)
{
    const size_t count = (size_t)roll(seed, MOST + 1), room = count + PM_WORDS_SLACK;
    const pm_key key = {{roll_bits(seed), roll_bits(seed), roll_bits(seed), roll_bits(seed)}};
    int32_t *padded = malloc(((size_t)width + room) * sizeof *padded);
    uint32_t *hashes = malloc(room * sizeof *hashes), *words = malloc(room * sizeof *words);
    uint32_t *pairs = malloc(pm_words_room(pm_version2_prf(), count) * sizeof *pairs);
    if (!padded || !hashes || !words || !pairs)
        abort();
    for (size_t i = 0; i < (size_t)width + room; i++)
        padded[i] = i < (size_t)width ? PM_NO_TOKEN : roll(seed, INT32_MAX);

    uint32_t scalar_hashes[MOST], scalar_words[2 * MOST];
    pm_philox_words_scalar(key.limbs[0], padded, width, count, scalar_hashes, scalar_words);
    version1(key.limbs[0], padded, width, count, hashes, words);
    cr_assert_arr_eq(hashes, scalar_hashes, count * sizeof *hashes, "width %d", width);
    cr_assert_arr_eq(words, scalar_words, count * sizeof *words, "width %d", width);

    pm_version2_words_scalar(&key, padded, width, count, scalar_hashes, scalar_words);
    version2(&key, padded, width, count, hashes, pairs);
    cr_assert_arr_eq(hashes, scalar_hashes, count * sizeof *hashes, "width %d", width);
    cr_assert_arr_eq(pairs, scalar_words, 2 * count * sizeof *pairs, "width %d", width);
    free(padded);
    free(hashes);
    free(words);
    free(pairs);
}

static void check_every_width(pm_words_fn *version1, pm_version2_words_fn *version2)
{
    dice seed = {3};
    for (int trial = 0; trial < 10 * PM_MAX_CONTEXT_WIDTH; trial++)
        check(&seed, 1 + trial % PM_MAX_CONTEXT_WIDTH, version1, version2);
}

Test(vector_words, equal_the_scalar_ones)
{
    if (!pm_cpu_has_avx2() && !pm_cpu_has_avx512())
        cr_skip_test("this processor has no AVX2");
    if (pm_cpu_has_avx2())
        check_every_width(pm_philox_words_avx2, pm_version2_words_avx2);
    if (pm_cpu_has_avx512())
        check_every_width(pm_philox_words_avx512, pm_version2_words_avx512);
}
