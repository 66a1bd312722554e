/* The API's own promises. test_tokenizer_ids.py compares the ids with the `tokenizers` package. */
#include "samples.h"

#include "base/portable.h"
#include "support/dice.h"

#include <stdlib.h>

static pm_tokenizer *tokenizer;
static pm_encoder *encoder;
static const int32_t *tokens;
static const pm_byte_range *offsets;
static size_t n_tokens;

static void use(char *json)
{
    tokenizer = tokenizer_from(json);
    MUST(pm_encoder_create(tokenizer, &encoder, &error));
}

static void release(void)
{
    pm_encoder_destroy(encoder);
    pm_tokenizer_destroy(tokenizer);
}

TestSuite(encoding, .fini = release);

static pm_status encode(const char *text, size_t size, pm_error *error)
{
    return pm_encoder_encode(encoder, text, size, &tokens, &n_tokens, NULL, error);
}

static void expect_offsets(const char *text, const pm_byte_range *expected, size_t count)
{
    MUST(pm_encoder_encode(encoder, text, strlen(text), &tokens, &n_tokens, &offsets, &error));
    cr_assert_eq(n_tokens, count);
    for (size_t i = 0; i < count; i++)
        cr_assert(offsets[i].start == expected[i].start && offsets[i].end == expected[i].end,
                  "token %zu has bytes %zu to %zu", i, offsets[i].start, offsets[i].end);
}

Test(encoding, takes_empty_text_and_nul)
{
    use(byte_tokenizer_json(BYTE_LEVEL, 0));
    MUST(encode(NULL, 0, &error));
    cr_assert(tokens && n_tokens == 0);
    MUST(encode("b\0aaa", 5, &error));
    cr_assert_eq(n_tokens, 4);
    cr_assert_arr_eq(tokens, ((int32_t[]){'b', 0, 256, 'a'}), 4 * sizeof *tokens);
    MUST_REFUSE(encode(NULL, 1, &error), PM_ERR_ARGUMENT, "NULL");
}

Test(encoding, refuses_what_is_not_utf8)
{
    static const char *const texts[] = {
        "123456789\x80",         "123456789\xC0\xAF",         "123456789\xE0\x9F\xBF",
        "123456789\xED\xA0\x80", "123456789\xF4\x90\x80\x80", "123456789\xF0\x8F\xBF\xBF",
        "123456789\xE2\x82",     "123456789\xE9 and more",    "123456789\xF8\x88\x80\x80\x80",
    };
    use(byte_tokenizer_json(BYTE_LEVEL, 0));
    for (size_t i = 0; i < PM_COUNT(texts); i++)
        MUST_REFUSE(encode(texts[i], strlen(texts[i]), &error), PM_ERR_FORMAT, "UTF-8 at byte 9");
}

Test(encoding, gives_offsets_into_the_text_before_nfc)
{
    use(byte_tokenizer_json("`normalizer`:{`type`:`NFC`}," BYTE_LEVEL, 0));
    const pm_byte_range expected[] = {{0, 1}, {1, 4}, {1, 4}, {4, 6}, {6, 9}, {9, 10}};
    expect_offsets("be\u0301aa\u212A!", expected, PM_COUNT(expected));
}

Test(encoding, gives_offsets_through_metaspace_and_added_tokens)
{
    use(requote("{`added_tokens`:[{`content`:`<s>`,`lstrip`:true}],"
                "`pre_tokenizer`:{`type`:`Metaspace`,`replacement`:`\u2581`},"
                "`model`:{`vocab`:{`a`:0,`b`:1,`\u2581`:2,`\u2581a`:3},`merges`:[`\u2581 a`]}}"));
    const pm_byte_range expected[] = {{0, 1}, {1, 3}, {3, 8}, {8, 8}, {8, 9}, {9, 10}, {10, 11}};
    expect_offsets("a a  <s>b b", expected, PM_COUNT(expected));
}

Test(encoding, stays_right_when_the_cache_overflows)
{
    enum { SIZE = 3 << 20, POOL = 1 << 16 };
    use(byte_tokenizer_json(BYTE_LEVEL, 0));
    char *text = malloc(SIZE), *decoded = malloc(SIZE);
    dice from = {1};
    for (size_t i = 0; i < SIZE; i++) {
        const bool repeats = i >= POOL && i / 1000 % 2;
        const int letter = one_in(&from, 2) ? 'a' : 'a' + roll(&from, 26);
        text[i] = (char)(repeats ? text[i % POOL] : one_in(&from, 12) ? ' ' : letter);
    }
    size_t size;
    MUST(encode(text, SIZE, &error));
    MUST(pm_tokenizer_decode(tokenizer, tokens, n_tokens, decoded, SIZE, &size, &error));
    cr_assert(size == SIZE && memcmp(text, decoded, SIZE) == 0);
    free(text);
    free(decoded);
}

Test(encoding, stops_a_runaway_pattern)
{
    use(byte_tokenizer_json("`pre_tokenizer`:{`type`:`Split`,`pattern`:{`Regex`:`(a|aa)+[bc]`}},",
                            0));
    char text[100];
    memset(text, 'a', sizeof text);
    MUST_REFUSE(encode(text, sizeof text, &error), PM_ERR_LIMIT, "limit of steps");
    MUST(encode("aab", 3, &error));
    cr_assert_eq(n_tokens, 2);
}

Test(encoding, lets_a_pattern_match_a_long_run)
{
    static char text[100000];
    use(byte_tokenizer_json("`pre_tokenizer`:{`type`:`Split`,`pattern`:{`Regex`:`(a|bc)+`}},", 0));
    memset(text, 'a', sizeof text);
    MUST(encode(text, sizeof text, &error));
    cr_assert_eq(n_tokens, sizeof text / 4);
}

Test(encoding, decodes_into_any_room)
{
    use(byte_tokenizer_json("`added_tokens`:[{`content`:`<\u00E9>`}]," BYTE_LEVEL, 0));
    const int32_t ids[] = {' ', 257, 0xFF, 258};
    char text[12] = "...........";
    size_t size;
    MUST(pm_tokenizer_decode(tokenizer, ids, 4, text, 3, &size, &error));
    cr_assert_eq(size, 10);
    cr_assert_str_eq(text, " aa........");
    MUST(pm_tokenizer_decode(tokenizer, ids, 4, text, sizeof text, &size, &error));
    cr_assert_str_eq(text, " aaaa\xFF<\u00E9>.");
    MUST_REFUSE(pm_tokenizer_decode(tokenizer, (int32_t[]){0, 259}, 2, NULL, 0, &size, &error),
                PM_ERR_TOKEN, "259 at index 1");
    MUST_REFUSE(pm_tokenizer_decode(tokenizer, (int32_t[]){-1}, 1, NULL, 0, &size, &error),
                PM_ERR_TOKEN, "-1 at index 0");
}
