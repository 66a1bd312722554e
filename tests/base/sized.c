#include "base/sized.h"
#include "support/fixtures.h"

/* One struct in three releases, of which the library is the middle one. */
typedef struct older {
    size_t struct_size;
    uint64_t first;
} older;

typedef struct ours {
    size_t struct_size;
    uint64_t first, second;
} ours;
#define PM_FIRST_END_ours first

typedef struct newer {
    size_t struct_size;
    uint64_t first, second, third;
} newer;

Test(sized, what_an_older_caller_lacks_reads_as_zero_and_is_never_written)
{
    ours given = {sizeof(older), 1, 99}, copy = {0, 5, 5};
    const ours *caller = &given;
    MUST(PM_READ_SIZED(ours, &copy, caller, &error));
    cr_assert(copy.struct_size == sizeof(ours) && copy.first == 1 && copy.second == 0);

    copy = (ours){0, 7, 8};
    PM_WRITE_SIZED(&given, &copy);
    cr_assert(given.struct_size == sizeof(older) && given.first == 7 && given.second == 99);
}

Test(sized, what_a_newer_caller_adds_is_left_alone)
{
    newer given = {sizeof(newer), 1, 2, 3};
    const newer *caller = &given;
    ours copy;
    MUST(PM_READ_SIZED(ours, &copy, caller, &error));
    cr_assert(copy.struct_size == sizeof(ours) && copy.first == 1 && copy.second == 2);

    copy = (ours){0, 7, 8};
    PM_WRITE_SIZED(&given, &copy);
    cr_assert(given.struct_size == sizeof(newer) && given.second == 8 && given.third == 3);
}

Test(sized, a_struct_shorter_than_the_first_release_is_refused)
{
    const ours given = {sizeof(older) - 1, 1, 2}, *caller = &given;
    MUST_REFUSE(PM_CHECK_SIZED(ours, caller, &error), PM_ERR_ARGUMENT, "ours.struct_size is");
}
