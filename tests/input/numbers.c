/* The fast ways of reading and writing numbers, held to the C library's. */
#include "base/bytes.h"
#include "base/digits.h"
#include "base/json.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check_real(double value)
{
    char expected[64];
    snprintf(expected, sizeof expected, value == floor(value) ? "%.1f" : "%.17g", value);
    pm_buffer ours = {0};
    pm_buffer_real(&ours, value);
    if (!pm_slice_equal(pm_buffer_slice(&ours), pm_slice_of(expected)))
        cr_assert_fail("wrote %.*s for %s", (int)ours.size, ours.data, expected);
    pm_buffer_free(&ours);
}

Test(numbers, reals_are_written_as_printf_writes_them)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 100000; i++) {
        const double value = (erand48(seed) - 0.5) * pow(10, erand48(seed) * 18 - 7);
        check_real(value);
        check_real((float)value); /* Few bits, so that halfway cases occur. */
    }
    for (int exponent = -6; exponent <= 11; exponent++) {
        const double power = pow(10, exponent);
        check_real(power);
        check_real(nextafter(power, 0));
        check_real(nextafter(power, INFINITY));
    }
}

Test(numbers, digits_are_read_as_strtoull_reads_them)
{
    for (unsigned length = 0; length <= 8; length++) {
        for (int next = 0; next < 256; next++) {
            char text[] = "908172635";
            text[length] = (char)(pm_is_digit((char)next) ? ',' : next);
            for (const char *end = text + length; end <= text + 9; end++) {
                const uint64_t word = pm_digits_load(text, end);
                if (pm_digits_count(word) != length ||
                    (length > 0 && pm_digits_value(word, length) != strtoull(text, NULL, 10)))
                    cr_assert_fail("%u digits before the byte %d", length, next);
            }
        }
    }
}

/* Walking the members one by one never takes the shortcut for lists of ids. */
Test(numbers, lists_of_ids_are_checked_as_any_array)
{
    static const char *const pieces[] = {"1,", "23, ", "45678,", "123456789,", "0,", "07,",
                                         "7",  ",",    " ",      "]",          "-",  "."};
    unsigned short seed[3] = {4, 5, 6};
    for (int i = 0; i < 50000; i++) {
        pm_buffer text = {0};
        pm_buffer_puts(&text, "[");
        for (long count = nrand48(seed) % 12; count > 0; count--)
            pm_buffer_puts(&text, pieces[nrand48(seed) % (count > 4 ? 3 : 12)]);
        pm_buffer_puts(&text, i % 2 ? "9]           " : "]");

        pm_json_cursor fast = pm_json_start(pm_buffer_slice(&text));
        pm_json_cursor plain = pm_json_enter(pm_buffer_slice(&text));
        pm_json_value(&fast);
        for (pm_slice key, value; pm_json_member(&plain, &key, &value);)
            continue;
        if (fast.at != plain.at || !fast.fault != !plain.fault)
            cr_assert_fail("they differ on %.*s", (int)text.size, text.data);
        pm_buffer_free(&text);
    }
}
