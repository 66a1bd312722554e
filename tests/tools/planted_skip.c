/* A test that skips for the reason in $REASON, for test_skips.py. */
#include <criterion/criterion.h>

#include <stdlib.h>

Test(planted, skip)
{
    cr_skip_test("%s", getenv("REASON"));
}
