/* The block-wise checks of UTF-8 and JSON's escapes, against plain ones. */
#include "base/json.h"
#include "base/utf8.h"

#include <criterion/criterion.h>
#include <ctype.h>
#include <stdlib.h>

static size_t plain_valid_prefix(pm_slice text)
{
    size_t at = 0;
    uint32_t code;
    for (size_t size; (size = pm_utf8_read(pm_slice_after(text, at), &code));)
        at += size;
    return at;
}

Test(utf8, blocks_agree_with_characters_wherever_a_sequence_lies)
{
    static const uint8_t edges[] = {0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xC1,
                                    0xC2, 0xDF, 0xE0, 0xED, 0xEF, 0xF0, 0xF4, 0xF5};
    enum { N = PM_COUNT(edges), SIZE = 37 };
    size_t n_wrong = 0, n_valid = 0;
    for (size_t choice = 0; choice < (size_t)N * N * N * N; choice++) {
        for (size_t place = 0; place + 4 <= SIZE; place++) {
            char bytes[SIZE];
            memset(bytes, 'a', SIZE);
            if (place >= 2)
                pm_utf8_write(bytes, 0xE9);
            for (size_t i = 0, left = choice; i < 4; i++, left /= N)
                bytes[place + i] = (char)edges[left % N];
            const pm_slice text = {bytes, SIZE};
            const size_t expected = plain_valid_prefix(text);
            n_wrong += pm_utf8_valid_prefix(text) != expected;
            n_valid += expected == SIZE;
        }
    }
    cr_assert_eq(n_wrong, 0);
    cr_assert_gt(n_valid, 0);
}

Test(utf8, ascii_ends_at_the_first_high_byte)
{
    char bytes[150];
    for (size_t high = 0; high < sizeof bytes; high++) {
        memset(bytes, 'a', sizeof bytes);
        bytes[high] = (char)0x80;
        for (size_t size = 0; size <= sizeof bytes; size++) {
            const pm_slice text = {bytes, size};
            cr_assert_eq(pm_skip_ascii(text, 0), PM_MIN(high, size));
            cr_assert(high >= size || pm_skip_ascii(text, high + 1) == size);
        }
    }
}

Test(json, an_escape_takes_only_hexadecimal_digits)
{
    pm_buffer out = {0};
    for (size_t place = 0; place < 4; place++) {
        for (int byte = 1; byte < 256; byte++) {
            char string[] = "\"\\u4e2D\"";
            string[3 + place] = (char)byte;
            pm_buffer_clear(&out);
            const char *fault = pm_json_unquote(pm_slice_of(string), &out);
            const unsigned long code = strtoul(string + 3, NULL, 16);
            cr_assert_eq(!fault, isxdigit(byte) && (code < 0xD800 || code > 0xDFFF));
            cr_assert(fault || pm_char_at(out.data).code == code);
        }
    }
    pm_buffer_free(&out);
}

Test(json, escapes_are_read_at_every_distance_from_either_end)
{
    static const char filler[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    pm_buffer string = {0}, expected = {0}, out = {0};
    for (int before = 0; before < (int)sizeof filler; before++) {
        for (int after = 0; after < (int)sizeof filler; after++) {
            string.size = expected.size = out.size = 0;
            pm_buffer_printf(&string, "\"%.*s\\\"\\ud83d\\ude00\\n\\\\%.*s\"", before, filler,
                             after, filler);
            pm_buffer_printf(&expected, "%.*s\"😀\n\\%.*s", before, filler, after, filler);
            pm_json_cursor cursor = pm_json_start(pm_buffer_slice(&string));
            cr_assert_null(pm_json_unquote(pm_json_value(&cursor), &out));
            cr_assert(pm_slice_equal(pm_buffer_slice(&out), pm_buffer_slice(&expected)));
        }
    }
    pm_buffer_free(&string);
    pm_buffer_free(&expected);
    pm_buffer_free(&out);
}
