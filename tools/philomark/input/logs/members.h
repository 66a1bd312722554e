/* Looking up the members of one object in the table of shapes. */
#ifndef PM_INPUT_LOGS_MEMBERS_H
#define PM_INPUT_LOGS_MEMBERS_H

#include "input/logs/shapes.h"

typedef struct pm_member {
    const pm_shape_row *row;
    pm_slice value;
} pm_member;

enum { PM_MAX_MEMBERS = 40 };

typedef struct pm_members {
    uint32_t signs;
    pm_slice slots[PM_SLOT_COUNT];
    pm_slice tokens;   /* The value of the tokens field, or absent. */
    bool has_unlisted; /* A member has no row that applies, and could hold text. */
    size_t count;
    pm_member items[PM_MAX_MEMBERS]; /* Those that lead somewhere, in the order of the table. */
} pm_members;

/*
 * Reads the object that `input` begins with, which has been checked, and returns it. Of two equal
 * keys the later counts.
 */
pm_slice pm_members_gather(pm_members *members, pm_shape shape, pm_slice input,
                           pm_slice tokens_field);

/* The row that applies to a member of that object, or NULL. `key` has its quotes. */
const pm_shape_row *pm_members_row(const pm_members *members, pm_shape shape, pm_slice key,
                                   pm_slice value);

/*
 * A quick look at a record that has not been checked: false if it is no chunk of a stream. It stops
 * at the first member that tells, which the text field and the tokens field do.
 */
bool pm_may_be_chunk(pm_slice record, pm_slice text_field, pm_slice tokens_field);

#endif
