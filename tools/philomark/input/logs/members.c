#include "input/logs/members.h"

enum { MAX_WRAPPERS = 4 };

static bool is_key_of(pm_slice key, pm_slice name)
{
    return pm_slice_equal(pm_slice_part(key, 1, key.size - 1), name);
}

static bool leads_somewhere(const pm_shape_row *row)
{
    return row->writing || row->object || row->list;
}

static bool fits_value(const pm_shape_row *row, pm_slice value)
{
    return row->is ? pm_shape_pattern_matches(row->is, value) : !pm_json_is_missing(value);
}

static bool fits_object(const pm_shape_row *row, const pm_members *members)
{
    return (!row->beside || (row->beside & members->signs)) &&
           (!row->type || pm_shape_pattern_matches(row->type, members->slots[PM_SLOT_TYPE]));
}

static bool have_one_name(const pm_shape_row *row, const pm_shape_row *other)
{
    return memcmp(row->name, other->name, sizeof row->name) == 0;
}

/* The first row from `row` on that has its name and applies. With no `members`, it may apply. */
static const pm_shape_row *choose_row(const pm_shape_row *row, pm_slice value,
                                      const pm_members *members)
{
    for (; row; row = have_one_name(row, row + 1) ? row + 1 : NULL)
        if (fits_value(row, value) && (!members || fits_object(row, members)))
            return row;
    return NULL;
}

const pm_shape_row *pm_members_row(const pm_members *members, pm_shape shape, pm_slice key,
                                   pm_slice value)
{
    return choose_row(pm_shape_find(shape, key), value, members);
}

static void insert(pm_members *members, pm_member member)
{
    size_t at = members->count;
    while (at > 0 && members->items[at - 1].row >= member.row)
        at--;
    if (at == members->count || members->items[at].row != member.row) {
        if (members->count == PM_MAX_MEMBERS) /* No shape has so many rows that lead somewhere. */
            return;
        for (size_t i = members->count++; i > at; i--)
            members->items[i] = members->items[i - 1];
    }
    members->items[at] = member;
}

static void note_unlisted(pm_members *members, pm_slice value)
{
    if (pm_json_may_hold_string(value))
        members->unlisted_size = PM_MAX(members->unlisted_size, value.size);
}

void pm_members_add(pm_members *members, pm_shape shape, pm_slice key, pm_slice value)
{
    const pm_shape_row *row = choose_row(pm_shape_find(shape, key), value, NULL);
    if (!row) {
        note_unlisted(members, value);
        return;
    }
    if (leads_somewhere(row) || row->type || row->beside)
        insert(members, (pm_member){row, value});
    members->signs |= row->signs;
    members->slots[row->slot] = value;
}

void pm_members_settle(pm_members *members)
{
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        pm_member member = members->items[i];
        if (!fits_object(member.row, members))
            member.row = choose_row(member.row, member.value, members);
        if (!member.row) {
            note_unlisted(members, member.value);
        } else if (leads_somewhere(member.row)) {
            members->signs |= member.row->signs;
            members->items[kept++] = member;
        }
    }
    members->count = kept;
    for (size_t i = PM_SLOT_ROLE; i <= PM_SLOT_AUTHOR && !members->slots[PM_SLOT_SPEAKER].data; i++)
        members->slots[PM_SLOT_SPEAKER] = members->slots[i];
}

pm_slice pm_members_gather(pm_members *members, pm_shape shape, pm_slice input,
                           pm_slice tokens_field)
{
    pm_members_start(members);
    pm_json_cursor cursor = pm_json_enter(input);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);) {
        if (tokens_field.size > 0 && is_key_of(key, tokens_field))
            members->tokens = value;
        else
            pm_members_add(members, shape, key, value);
    }
    pm_members_settle(members);
    return pm_slice_between(input.data, cursor.at);
}

typedef enum glimpse { UNDECIDED, NO_CHUNK, MAYBE_CHUNK } glimpse;

/* A list of numbers ends at its first bracket. The thread that parses the record checks it. */
static pm_slice pass_value(pm_json_cursor *cursor)
{
    const size_t left = (size_t)(cursor->end - cursor->at);
    const char *end = left > 1 && cursor->at[0] == '[' && pm_is_digit(cursor->at[1])
                          ? memchr(cursor->at, ']', left)
                          : NULL;
    if (!end)
        return pm_json_value(cursor);
    const pm_slice list = pm_slice_between(cursor->at, end + 1);
    cursor->at = end + 1;
    return list;
}

static glimpse look_into(pm_json_cursor cursor, pm_shape shape, const pm_chunk_query *query,
                         int depth);

/* Looks into a wrapper, or at the first of a reply's choices. */
static glimpse look_ahead(pm_json_cursor cursor, const pm_shape_row *row,
                          const pm_chunk_query *query, int depth)
{
    const char opener = pm_json_peek(&cursor);
    if (opener == '{' && row->object == PM_SHAPE_RECORD && depth < MAX_WRAPPERS)
        return look_into(cursor, PM_SHAPE_RECORD, query, depth + 1);
    if (opener != '[' || row->speaker != PM_SPEAKER_MODEL)
        return UNDECIDED;
    cursor.at++;
    const bool is_whole = pm_json_peek(&cursor) == '{' &&
                          look_into(cursor, PM_SHAPE_MESSAGE, query, MAX_WRAPPERS) == NO_CHUNK;
    return is_whole ? NO_CHUNK : MAYBE_CHUNK;
}

static glimpse look_into(pm_json_cursor cursor, pm_shape shape, const pm_chunk_query *query,
                         int depth)
{
    const uint32_t of_chunks = PM_SIGN_CHUNK | PM_SIGN_EVENT | PM_SIGN_ITEM | PM_SIGN_SUMS_UP;
    uint32_t signs = 0;
    cursor = pm_json_enter(pm_slice_between(cursor.at, cursor.end));
    for (pm_slice key; pm_json_reach(&cursor, &key);) {
        const char first = pm_json_peek(&cursor);
        const bool is_null = first == 'n';
        if (depth == 0 && !is_null &&
            (is_key_of(key, query->text_field) || is_key_of(key, query->tokens_field)))
            return NO_CHUNK;
        const pm_shape_row *row = pm_shape_find(shape, key);
        if (row && !row->is && !is_null && (row->signs & PM_SIGN_WHOLE))
            return NO_CHUNK;
        const glimpse inner = row && (first == '{' || first == '[')
                                  ? look_ahead(cursor, row, query, depth)
                                  : UNDECIDED;
        if (inner != UNDECIDED)
            return inner;
        const pm_slice value = pass_value(&cursor);
        if (cursor.fault)
            return NO_CHUNK;
        row = choose_row(row, value, NULL);
        signs |= row ? row->signs : 0;
        if (signs & (of_chunks | PM_SIGN_WHOLE))
            return signs & of_chunks ? MAYBE_CHUNK : NO_CHUNK;
    }
    if (signs & PM_SIGN_ENDS)
        return query->awaits_last ? MAYBE_CHUNK : NO_CHUNK;
    return signs & PM_SIGN_USAGE ? MAYBE_CHUNK : UNDECIDED;
}

bool pm_may_be_chunk(pm_slice record, const pm_chunk_query *query)
{
    return pm_json_is(record, '{') &&
           look_into(pm_json_start(record), PM_SHAPE_RECORD, query, 0) == MAYBE_CHUNK;
}
