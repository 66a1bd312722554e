#include "support/dice.h"
#include "support/fixtures.h"
#include "text/steps/split.h"

#include <pthread.h>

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
    "\u0416", "\u0436", "\u047F", "\u0482", "\u5000", "\u9FFF", "\uA000", "\uFF0C", "\uFA6E",
    "\u1C89", "\U00010D40", /* New in Unicode 16. */
};
/* clang-format on */

/* Draws mostly from a few fragments, so that runs and rare neighbours both occur. */
static pm_buffer random_text(dice *from)
{
    const int32_t rarity = one_in(from, 2) ? 2 : 30;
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
        const size_t count = pm_splitter_next(&splitter, words);
        for (size_t i = 0; i < count; at = words[i++].end) {
            if (words[i].start != at || words[i].end <= at)
                cr_assert_fail("a gap or an empty word at byte %zu", at);
            ends[words[i].end - 1] = true;
        }
    }
    pm_splitter_release(&splitter);
    return ends;
}

static void compare(const pm_scanner *scanner, const pm_split *engine, const pm_unicode *unicode,
                    pm_slice text)
{
    bool *found = word_ends(&(pm_split){.scan = scanner->scan}, unicode, text);
    bool *expected = word_ends(engine, unicode, text);
    if (memcmp(found, expected, text.size) != 0)
        cr_assert_fail("%s on: %.*s", scanner->pattern, (int)text.size, text.data);
    free(found);
    free(expected);
}

/* Up to the last Han character. Its neighbors show whether one is a letter, and of which case. */
static void compare_on_each_character(const pm_scanner *scanner, const pm_split *engine,
                                      const pm_unicode *unicode)
{
    enum { ROW = 256 };
    for (uint32_t row = 0; row < 0x32400; row += ROW) {
        char text[ROW * 8];
        size_t size = 0;
        for (uint32_t code = row; code < row + ROW && (code < 0xD800 || code > 0xDFFF); code++) {
            text[size++] = 'a';
            size += pm_utf8_write(text + size, code);
            text[size++] = code % 2 ? 'A' : '.';
        }
        if (size > 0)
            compare(scanner, engine, unicode, (pm_slice){text, size});
    }
}

Test(scanners, split_as_their_patterns_do)
{
    static pm_unicode versions[2];
    pm_unicode_init(&versions[0]);
    pm_unicode_init_15_1(&versions[1]);
    dice from = {0};
    for (const pm_scanner *scanner = pm_scanners; scanner->pattern; scanner++) {
        const pm_slice source = pm_slice_of(scanner->pattern);
        cr_assert(pm_scanner_of(source, false) == scanner->scan);
        pm_split engine = {0};
        MUST(pm_pattern_compile(source, false, &engine.pattern, &error));
        compare_on_each_character(scanner, &engine, &versions[0]);
        for (int trial = 0; trial < 4000; trial++) {
            pm_buffer text = random_text(&from);
            compare(scanner, &engine, &versions[trial % 2], pm_buffer_slice(&text));
            free(text.data);
        }
        pm_pattern_destroy(engine.pattern);
    }
}

/* llama.cpp's Unicode lacks U+1C89, which later became a letter. */
Test(scanners, patterns_keep_to_the_version_of_unicode)
{
    static pm_unicode unicode;
    pm_unicode_init_15_1(&unicode);
    const char *const sources[] = {"\\p{L}+", "(?:\\p{L}+)"};
    for (size_t i = 0; i < PM_COUNT(sources); i++) {
        pm_split split = {0};
        MUST(pm_split_compile(&split, pm_slice_of(sources[i]), false, &error));
        bool *ends = word_ends(&split, &unicode, pm_slice_of("a\u1C89z"));
        cr_assert_arr_eq(ends, ((bool[]){true, false, false, true, true}), 5);
        free(ends);
        pm_pattern_destroy(split.pattern);
    }
}

enum { NUM_THREADS = 4, NUM_SEARCHES = 2000 };

typedef struct searcher {
    pthread_barrier_t *barrier;
    const pm_unicode *unicode;
    const struct searcher *neighbor;
    const char *source;
    pm_pattern *pattern;
    size_t n_matches;
} searcher;

/* Compiles one pattern, and searches with that and with the neighbor's. */
static void *compile_and_search(void *argument)
{
    searcher *self = argument;
    pthread_barrier_wait(self->barrier);
    pm_pattern_compile(pm_slice_of(self->source), false, &self->pattern, NULL);
    pthread_barrier_wait(self->barrier);
    const pm_pattern *patterns[] = {self->pattern, self->neighbor->pattern};
    pm_matcher matchers[2] = {0};
    for (int i = 0; i < NUM_SEARCHES && patterns[0] && patterns[1]; i++)
        if (pm_matcher_find(&matchers[i % 2], patterns[i % 2], self->unicode,
                            pm_slice_of("one, \u0434\u0432\u0430, \u4E09"), NULL) == PM_OK)
            self->n_matches += matchers[i % 2].matches.count;
    pm_matcher_release(&matchers[0]);
    pm_matcher_release(&matchers[1]);
    return NULL;
}

/* Each test is a new process, so these threads also race to initialize Oniguruma. */
Test(scanners, threads_compile_and_share_patterns)
{
    static pm_unicode unicode;
    pm_unicode_init(&unicode);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, NUM_THREADS);
    searcher searchers[NUM_THREADS];
    pthread_t threads[NUM_THREADS];
    for (int i = 0; i < NUM_THREADS; i++) {
        searchers[i] = (searcher){&barrier, &unicode, &searchers[(i + 1) % NUM_THREADS],
                                  .source = i % 2 ? " ?\\p{L}+" : ",(*FAIL)|\\b\\w+"};
        cr_assert_eq(pthread_create(&threads[i], NULL, compile_and_search, &searchers[i]), 0);
    }
    for (int i = 0; i < NUM_THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < NUM_THREADS; i++) {
        cr_assert_eq(searchers[i].n_matches, (size_t)3 * NUM_SEARCHES);
        pm_pattern_destroy(searchers[i].pattern);
    }
    pthread_barrier_destroy(&barrier);
}
