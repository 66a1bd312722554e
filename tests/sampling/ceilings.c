/*
 * Version 2's float32 clocks against float64, and the ceilings that let a draw skip tiles and
 * tokens. The vector forms are built here for four lanes of plain C, which any machine runs.
 */
#define LANES 4
#pragma GCC diagnostic ignored "-Wunused-function" /* the primitives that no ceiling needs */
#include "sampling/lanes_rules.h"

#include "support/dice.h"
#include "trial.h"

#include <criterion/criterion.h>

VECTOR_INLINE floats fused(floats a, floats b, floats c)
{
    for (int i = 0; i < LANES; i++)
        c[i] = fmaf(a[i], b[i], c[i]);
    return c;
}

VECTOR_INLINE floats larger(floats a, floats b)
{
    return where(a > b, a, b);
}

/*
 * Walks from 0 through every small number, and on by strides that grow with it. It stops on each
 * power of two, where the ceilings are tightest. PHILOMARK_TRIALS=1024 visits every tile's word.
 */
static uint64_t after(uint64_t number, uint64_t density)
{
    const uint64_t power = UINT64_C(1) << (64 - __builtin_clzll(number | 1));
    const uint64_t next = number + 1 + number / density;
    return number + 1 < power && next >= power ? power - 1 : next;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `number` is being declared */
#define FOR_EACH_MAGNITUDE(number, bits)                                                           \
    for (uint64_t density = trials(1 << 16), number = 0; number >> (bits) == 0;                    \
         number = after(number, density))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Any size of word is as likely as another, at either end of the range. */
static uint32_t any_word(dice *d)
{
    const uint32_t word = (uint32_t)roll_bits(d);
    const int32_t shift = roll(d, 33);
    const uint32_t small = (uint32_t)((uint64_t)word >> shift);
    return one_in(d, 4) ? ~small : small;
}

typedef struct token_words {
    uint32_t tile_word, word;
    int32_t token;
} token_words;

static void check_clock(token_words in)
{
    const double exact = trial_clock(in.tile_word, in.token, in.word);
    const float clock = pm_clock(in.tile_word, in.token, in.word), noise = pm_clock_noise(clock);
    if (!(fabs(clock / exact - 1) <= 1e-6 && fabs(noise + log(exact)) <= 4e-6))
        cr_assert_fail("token %d with words %#x and %#x has clock %a and noise %a; exactly %a",
                       in.token, in.tile_word, in.word, clock, noise, exact);
}

/* Each lane has the token, so they must all agree. */
static void check_ceilings(token_words in)
{
    const words none = {0};
    const floats of_tile = tile_ceilings(none + in.tile_word);
    const floats of_token =
        token_ceilings(none + in.tile_word, none + (uint32_t)in.token, none + in.word);
    const float noise = pm_clock_noise(pm_clock(in.tile_word, in.token, in.word));
    for (int i = 0; i < LANES; i++)
        if (!(noise <= of_token[i] && noise <= of_tile[i] && noise <= PM_MAX_CLOCK_NOISE &&
              of_tile[i] == pm_tile_ceiling(in.tile_word)))
            cr_assert_fail("token %d with words %#x and %#x has noise %a, under %a and %a",
                           in.token, in.tile_word, in.word, noise, of_token[i], of_tile[i]);
}

static int32_t any_leader(dice *d, uint32_t tile_word)
{
    return roll(d, PM_MAX_VOCAB_SIZE / 64) * 64 + (int32_t)(tile_word % 64);
}

static int32_t any_follower(dice *d, uint32_t tile_word)
{
    const int32_t leader = any_leader(d, tile_word);
    return leader ^ (1 + roll(d, 63));
}

/* The tile's word from each end of its range, for the leader and for another token. */
static void sweep_tile_words(void (*check)(token_words))
{
    dice d = {1};
    FOR_EACH_MAGNITUDE (steps, 26) {
        const uint32_t low = (uint32_t)steps << 6 | (uint32_t)roll(&d, 64), word = any_word(&d);
        check((token_words){low, word, any_leader(&d, low)});
        check((token_words){low, word, any_follower(&d, low)});
        check((token_words){~low, word, any_leader(&d, ~low)});
    }
}

/* The token's word from each end of its range, behind the earliest leader and behind any. */
static void sweep_token_words(void (*check)(token_words))
{
    dice d = {2};
    FOR_EACH_MAGNITUDE (word, 32) {
        const uint32_t tile_word = any_word(&d);
        check((token_words){0, (uint32_t)word, any_follower(&d, 0)});
        check((token_words){tile_word, (uint32_t)word, any_follower(&d, tile_word)});
        check((token_words){tile_word, ~(uint32_t)word, any_follower(&d, tile_word)});
    }
}

Test(ceilings, clocks_are_within_a_millionth)
{
    sweep_tile_words(check_clock);
    sweep_token_words(check_clock);
}

Test(ceilings, no_noise_exceeds_its_token_s_or_its_tile_s)
{
    sweep_tile_words(check_ceilings);
    sweep_token_words(check_ceilings);
}

Test(ceilings, noise_spans_the_specified_range)
{
    cr_assert_float_eq(pm_clock_noise(pm_clock(0, 0, UINT32_MAX)), 22.8739, 1e-4);
    cr_assert_float_eq(pm_clock_noise(pm_clock(UINT32_MAX, 0, UINT32_MAX)), -3.1427, 1e-4);
}

/* A loose ceiling would draw the right token, but open tiles for nothing. */
Test(ceilings, a_tile_s_is_close_wherever_it_can_win)
{
    FOR_EACH_MAGNITUDE (steps, 22) {
        const uint32_t tile_word = (uint32_t)steps << 6;
        const double slack = pm_tile_ceiling(tile_word) + log(trial_clock(tile_word, 0, 0));
        if (!(slack < 0.1))
            cr_assert_fail("the ceiling of word %#x is %g too high", tile_word, slack);
    }
}

Test(ceilings, version_1_s_vector_form_is_the_scalar_one)
{
    FOR_EACH_MAGNITUDE (word, 32) {
        const words ends = {(uint32_t)word, ~(uint32_t)word};
        const floats ceilings = noise_ceilings(ends);
        if (ceilings[0] != pm_noise_ceiling(ends[0]) || ceilings[1] != pm_noise_ceiling(ends[1]))
            cr_assert_fail("they differ at word %#x or its complement", ends[0]);
    }
}
