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
    pm_slice tokens;      /* The value of the tokens field, or absent. */
    size_t unlisted_size; /* Of the largest member that could hold text and has no row. */
    size_t count;
    pm_member items[PM_MAX_MEMBERS]; /* Those that lead somewhere, in the order of the table. */
} pm_members;

static inline void pm_members_start(pm_members *members)
{
    memset(members, 0, offsetof(pm_members, items));
}

/* `key` has its quotes. Of two equal keys the later counts. */
void pm_members_add(pm_members *members, pm_shape shape, pm_slice key, pm_slice value);

/* Call this after the last, as a row may ask for a type or a sign that comes later. */
void pm_members_settle(pm_members *members);

/* Does all that for the object that `input` begins with, which has been checked, and returns it. */
pm_slice pm_members_gather(pm_members *members, pm_shape shape, pm_slice input,
                           pm_slice tokens_field);

/* The row that applies to a member of that object, or NULL. `key` has its quotes. */
const pm_shape_row *pm_members_row(const pm_members *members, pm_shape shape, pm_slice key,
                                   pm_slice value);

typedef struct pm_chunk_query {
    pm_slice text_field, tokens_field; /* A record that has either is no chunk. */
    bool
        awaits_last; /* A stream is open, so what looks like a whole reply may be its last chunk. */
} pm_chunk_query;

/*
 * A quick look at a record that has not been checked: false if it is no chunk of a stream. It stops
 * at the first member that tells, as one thread does this for all.
 */
bool pm_may_be_chunk(pm_slice record, const pm_chunk_query *query);

#endif
