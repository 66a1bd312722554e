#include "support/dice.h"
#include "support/fixtures.h"
#include "text/steps/split.h"

/* clang-format off */
static const char *const ascii[] = {
    " ", " ", " ", "\n", "\r", "\t", "\v", "\f", "\b", "\x0E", "\x1F", "\x7F", "a", "z", "A", "Z",
    "@", "[", "`", "{", "/", ":", ".", "0", "9", "123", "'", "'s", "'S", "'t", "'re", "'rE", "'ve",
    "'m", "'ll", "'l", "'d", "word", "Capital", "SHOUT", "incomprehensibilities",
    "~", "$", "!a",
};
static const char *const others[] = {
    "\xC2\x85", "\u00A0", "\u180E", "\u2028", "\u3000", "\u017F", "'\u017F", "\u00E9", "\u00C9",
    "\u01C5", "\u02B0", "\u0301", "\u093E", "\u4E2D", "\u0663", "\u00BD", "\u2019", "\U0001F600",
    "\U00010400", "\U0001D7D8", "\u30A2", "\u9FA6", "\u2E80", "\u3005", "\u3007", "\U00016FF0",
    "\u1C89", "\U00010D40", /* New in Unicode 16. */
};
/* clang-format on */

/* Draws mostly from a few fragments, so that runs and rare neighbours both occur. */
static pm_buffer random_text(dice *from)
{
    const int32_t rarity = one_in(from, 2) ? 3 : 50;
    const char *common[4];
    for (size_t i = 0; i < PM_COUNT(common); i++)
        common[i] = one_in(from, rarity) ? ROLL_ONE_OF(from, others) : ROLL_ONE_OF(from, ascii);
    pm_buffer text = {0};
    for (int32_t n = 1 + roll(from, one_in(from, 10) ? 900 : 90); n > 0; n--) {
        const char *any =
            one_in(from, rarity) ? ROLL_ONE_OF(from, others) : ROLL_ONE_OF(from, ascii);
        if (!pm_buffer_put(&text, pm_slice_of(one_in(from, 2) ? any : ROLL_ONE_OF(from, common))))
            cr_assert_fail("out of memory");
    }
    text.data = realloc(text.data, text.size); /* The sanitizer then sees reads past the end. */
    return text;
}

/* Marks the last byte of each word, in memory that the caller frees. */
static bool *word_ends(const pm_split *split, const pm_unicode *unicode, pm_slice text)
{
    bool *ends = calloc(text.size, sizeof *ends);
    pm_splitter splitter = {0};
    MUST(pm_splitter_start(&splitter, split, unicode, text, &error));
    for (size_t at = 0; at < text.size;) {
        pm_byte_range words[PM_WORD_BATCH];
        size_t count;
        MUST(pm_splitter_next(&splitter, words, &count, &error));
        for (size_t i = 0; i < count; at = words[i++].end) {
            if (words[i].start != at || words[i].end <= at)
                cr_assert_fail("a gap or an empty word at byte %zu", at);
            ends[words[i].end - 1] = true;
        }
    }
    pm_splitter_release(&splitter);
    return ends;
}

Test(scanners, split_as_their_patterns_do)
{
    static pm_unicode versions[2];
    pm_unicode_init(&versions[0]);
    pm_unicode_init_15_1(&versions[1]);
    for (size_t i = 0; pm_scanners[i].pattern; i++) {
        const pm_slice source = pm_slice_of(pm_scanners[i].pattern);
        pm_split fast = {0}, plain = {0};
        MUST(pm_split_compile(&fast, source, false, &error));
        cr_assert(fast.scan == pm_scanners[i].scan);
        MUST(pm_pattern_compile(source, false, &plain.pattern, &error));

        dice from = {i};
        for (int trial = 0; trial < 10000; trial++) {
            const pm_unicode *unicode = &versions[trial % 2];
            pm_buffer text = random_text(&from);
            bool *found = word_ends(&fast, unicode, pm_buffer_slice(&text));
            bool *expected = word_ends(&plain, unicode, pm_buffer_slice(&text));
            if (memcmp(found, expected, text.size) != 0)
                cr_assert_fail("scanner %zu, trial %d: %.*s", i, trial, (int)text.size, text.data);
            free(found);
            free(expected);
            free(text.data);
        }
        pm_pattern_destroy(plain.pattern);
    }
}
