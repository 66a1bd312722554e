#include "input/logs/log.h"

#include "input/logs/unread.h"

/* A deeper object counts as one of unknown shape, which bounds the time that a record takes. */
enum { MAX_DEPTH = 12 };

enum { MAX_LABEL_BYTES = 64 };

/* What is known on the way down to an object. */
typedef struct context {
    pm_log *log;
    const pm_log_query *query;
    int depth;
    uint32_t signs;
    pm_speaker speaker; /* Of a message that names none. */
    bool is_stranger;   /* The message's speaker is unknown. */
    pm_log_piece place; /* Where the text goes. */
    pm_slice list_name; /* With `position`, where a call among the parts of a message goes. */
    size_t position;
} context;

static void read_record(context at, pm_slice object);
static void read_content(context at, pm_shape shape, pm_slice object, const pm_members *members);

static void extend_path(pm_buffer *path, pm_slice name, size_t number)
{
    if (name.size > 0 && path->size > 0)
        pm_buffer_puts(path, ".");
    pm_buffer_put(path, name);
    if (number == PM_NO_NUMBER)
        return;
    if (path->size > 0)
        pm_buffer_puts(path, ".");
    pm_buffer_integer(path, number);
}

static size_t index_or(pm_slice index, size_t otherwise)
{
    if (index.size == 0 || index.size > 9)
        return otherwise;
    size_t number = 0;
    for (size_t i = 0; i < index.size; i++) {
        if (!pm_is_digit(index.data[i]))
            return otherwise;
        number = number * 10 + (size_t)(index.data[i] - '0');
    }
    return number;
}

static pm_slice label_of(const pm_shape_row *row)
{
    return pm_slice_of(row->label ? row->label : row->name);
}

/* Starts a message at the current path, to which `at` then adds. */
static bool open_message(context *at, pm_slice id)
{
    pm_log *log = at->log;
    const size_t start = log->paths.size;
    pm_buffer_put(&log->paths, pm_buffer_slice(&log->path));
    at->place = (pm_log_piece){.message = log->messages.count, .number = PM_NO_NUMBER};
    log->failed |= !PM_PUSH(log->messages, (pm_log_message){start, log->paths.size, at->signs, id});
    return !log->failed;
}

static void add_piece(const context *at, pm_slice value)
{
    pm_log_piece piece = at->place;
    piece.value = value;
    /* An empty answer still gets its result. */
    if (piece.writing != PM_WRITING_ANSWER && pm_slice_is(value, "\"\""))
        return;
    if (at->is_stranger)
        piece = (pm_log_piece){piece.message, PM_WRITING_STRANGER, {0}, PM_NO_NUMBER, value};
    at->log->failed |= !PM_PUSH(at->log->pieces, piece);
}

static void add_unknown(context at, pm_slice label, pm_slice value)
{
    label.size = PM_MIN(label.size, MAX_LABEL_BYTES);
    at.place = (pm_log_piece){at.place.message, PM_WRITING_UNKNOWN, label, PM_NO_NUMBER, value};
    add_piece(&at, value);
}

/* Whether chunks bring prose is known only when they have been joined. */
static void add_if_prose(context at, pm_slice label, pm_slice value)
{
    if (at.query->is_chunk ? pm_json_may_hold_string(value) : pm_holds_prose(value))
        add_unknown(at, label, value);
}

static void add_unlisted(const context *at, pm_shape shape, pm_slice object,
                         const pm_members *members)
{
    pm_json_cursor cursor = pm_json_enter(object);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);)
        if (value.data != members->tokens.data && !pm_members_row(members, shape, key, value))
            add_if_prose(*at, pm_slice_part(key, 1, key.size - 1), value);
}

/* Reads a part, a call, or a message inside a choice. Returns where it ends. */
static const char *read_inner(context at, pm_shape shape, pm_slice input)
{
    pm_members members;
    const pm_slice object = pm_members_gather(&members, shape, input, (pm_slice){0});
    const pm_slice role = members.slots[PM_SLOT_SPEAKER];
    if (pm_speaker_of_role(role) == PM_SPEAKER_OTHER ||
        pm_speaker_of_type(members.slots[PM_SLOT_TYPE]) == PM_SPEAKER_OTHER)
        return pm_slice_end(object);
    pm_log_message *message = &at.log->messages.items[at.place.message];
    if (shape == PM_SHAPE_MESSAGE && !message->id.data)
        message->id = members.slots[PM_SLOT_ID];
    if (role.data && (at.signs & PM_SIGN_DELTA) && !(at.signs & PM_SIGN_ENDS) &&
        (members.count == 0 || (members.count == 1 && pm_slice_is(members.items[0].value, "\"\""))))
        message->signs |= PM_SIGN_OPENS; /* A delta with a role and nothing else. */
    if (shape == PM_SHAPE_CALL)
        at.place.number = index_or(members.slots[PM_SLOT_INDEX], at.place.number);

    if (++at.depth > MAX_DEPTH)
        add_if_prose(at, at.place.label, object);
    else
        read_content(at, shape, object, &members);
    return pm_slice_end(object);
}

/* Reads the parts of a content, or the calls of a message. */
static void read_inner_list(context at, const pm_shape_row *row, pm_slice list)
{
    at.list_name = label_of(row);
    pm_json_cursor cursor = pm_json_enter(list);
    for (pm_slice key; pm_json_reach(&cursor, &key);) {
        at.position = cursor.count - 1;
        if (row->list == PM_SHAPE_CALL)
            at.place.number = at.position;
        if (pm_json_peek(&cursor) == '{') {
            cursor.at = read_inner(at, row->list, pm_slice_between(cursor.at, cursor.end));
            continue;
        }
        const pm_slice value = pm_json_value(&cursor);
        if (pm_json_is(value, '"'))
            add_piece(&at, value);
        else
            add_if_prose(at, at.list_name, value);
    }
}

/* An answer has its message's path, unless that is empty or another member gave an answer. */
static pm_slice answer_label(const context *at, const pm_shape_row *row)
{
    const pm_log *log = at->log;
    const pm_log_message *message = &log->messages.items[at->place.message];
    bool is_taken = message->path_start == message->path_end;
    for (size_t i = log->pieces.count; !is_taken && i > 0; i--) {
        const pm_log_piece *earlier = &log->pieces.items[i - 1];
        if (earlier->message != at->place.message)
            break;
        is_taken = earlier->writing == PM_WRITING_ANSWER;
    }
    return is_taken ? label_of(row) : (pm_slice){0};
}

/* Where the text of a member goes. */
static pm_log_piece place_of(const context *at, pm_shape shape, const pm_shape_row *row)
{
    pm_log_piece place = {at->place.message, row->writing, label_of(row), PM_NO_NUMBER, {0}};
    if (shape == PM_SHAPE_CALL || row->writing == PM_WRITING_INHERITED ||
        (shape == PM_SHAPE_PART && row->writing == at->place.writing))
        return at->place;
    if (row->writing == PM_WRITING_ANSWER)
        place.label = answer_label(at, row);
    if (row->writing == PM_WRITING_ARGUMENTS && shape == PM_SHAPE_PART) {
        place.label = at->list_name;
        place.number = at->position;
    }
    return place;
}

static void read_member(context at, pm_shape shape, pm_member member)
{
    const pm_shape_row *row = member.row;
    const pm_slice value = member.value;
    at.place = place_of(&at, shape, row);
    if (row->list && pm_json_is(value, '['))
        read_inner_list(at, row, value);
    else if (row->object && pm_json_is(value, '{'))
        read_inner(at, row->object, value);
    else if (row->writing == PM_WRITING_ARGUMENTS || (row->writing && pm_json_is(value, '"')) ||
             (row->writing == PM_WRITING_ANSWER && shape == PM_SHAPE_MESSAGE))
        add_piece(&at, value);
    else
        add_if_prose(at, label_of(row), value);
}

static void read_content(context at, pm_shape shape, pm_slice object, const pm_members *members)
{
    const uint32_t repeats = members->signs & PM_SIGN_DELTA ? PM_SIGN_WHOLE : 0;
    for (size_t i = 0; i < members->count; i++)
        if (!(members->items[i].row->signs & repeats))
            read_member(at, shape, members->items[i]);
    if (members->unlisted_size > (at.query->is_chunk ? 0 : PM_MIN_PROSE_BYTES))
        add_unlisted(&at, shape, object, members);
}

static pm_speaker speaker_of(const context *at, const pm_members *members)
{
    const pm_slice role = members->slots[PM_SLOT_SPEAKER];
    const pm_speaker by_role = pm_speaker_of_role(role);
    if (by_role)
        return by_role;
    const pm_speaker by_type = pm_speaker_of_type(members->slots[PM_SLOT_TYPE]);
    if (by_type || role.data)
        return by_type;
    if (at->speaker)
        return at->speaker;
    return members->signs & PM_SIGN_CHOICE ? PM_SPEAKER_MODEL : PM_SPEAKER_UNKNOWN;
}

static bool is_quiz_option(const context *at, const pm_members *members)
{
    const uint32_t signs = at->signs | members->signs;
    if (at->speaker != PM_SPEAKER_MODEL || members->slots[PM_SLOT_SPEAKER].data ||
        members->slots[PM_SLOT_TYPE].data || members->tokens.data ||
        (signs & (PM_SIGN_ENDS | PM_SIGN_CHUNK)))
        return false;
    const bool is_bare_text = members->count == 1 && pm_json_is(members->items[0].value, '"');
    return is_bare_text &&
           ((signs & PM_SIGN_OPTION) || ((signs & PM_SIGN_QUESTION) && !(signs & PM_SIGN_CHOICE)));
}

/* Reads the message at the current path and `position`. Returns where it ends. */
static const char *read_message(context at, pm_slice input, size_t position)
{
    pm_members members;
    const pm_slice field = at.query->tokens_field;
    const pm_slice object = pm_members_gather(&members, PM_SHAPE_MESSAGE, input, field);
    const pm_speaker speaker = speaker_of(&at, &members);
    if (is_quiz_option(&at, &members))
        return pm_slice_end(object);
    at.log->has_speaker |= speaker != PM_SPEAKER_UNKNOWN || members.slots[PM_SLOT_SPEAKER].data;
    at.log->awaits_reply = speaker == PM_SPEAKER_OTHER;
    if (speaker == PM_SPEAKER_OTHER)
        return pm_slice_end(object);

    if (at.query->is_chunk && position != PM_NO_NUMBER)
        position = index_or(members.slots[PM_SLOT_INDEX], position);
    extend_path(&at.log->path, (pm_slice){0}, position);
    at.is_stranger = speaker == PM_SPEAKER_UNKNOWN;
    at.signs |= members.signs;
    /* Some servers put the message so far beside each delta. */
    if (at.speaker == PM_SPEAKER_MODEL && (members.signs & PM_SIGN_DELTA))
        at.signs &= ~(uint32_t)PM_SIGN_WHOLE;
    if (!open_message(&at, members.slots[PM_SLOT_ID]))
        return pm_slice_end(object);

    if (members.tokens.size == 0 && field.size > 0 && memchr(field.data, '.', field.size))
        members.tokens = pm_json_get(object, field.data);
    at.place.writing = PM_WRITING_IDS;
    if (!pm_json_is_missing(members.tokens))
        add_piece(&at, members.tokens);
    read_content(at, PM_SHAPE_MESSAGE, object, &members);
    return pm_slice_end(object);
}

static void read_messages(context at, pm_slice list)
{
    const size_t path_size = at.log->path.size;
    pm_json_cursor cursor = pm_json_enter(list);
    for (pm_slice key; pm_json_reach(&cursor, &key); at.log->path.size = path_size) {
        if (pm_json_peek(&cursor) == '{')
            cursor.at = read_message(at, pm_slice_between(cursor.at, cursor.end), cursor.count - 1);
        else
            pm_json_value(&cursor);
    }
}

static void keep_slots(pm_log *log, const pm_members *members)
{
    for (size_t i = PM_SLOT_SPEAKER; i < PM_SLOT_COUNT; i++)
        if (members->slots[i].data)
            log->slots[i] = members->slots[i];
}

/* The index of an event is that of an item of the output, or of a block of the content. */
static void read_event(context at, pm_slice object)
{
    pm_members members;
    pm_members_gather(&members, PM_SHAPE_EVENT, object, (pm_slice){0});
    keep_slots(at.log, &members);
    at.list_name = pm_slice_of("content");
    at.position = index_or(members.slots[PM_SLOT_INDEX], 0);
    if (at.signs & PM_SIGN_ITEM)
        extend_path(&at.log->path, pm_slice_of("output"), at.position);
    if (!open_message(&at, members.slots[PM_SLOT_ID]))
        return;
    for (size_t i = 0; i < members.count; i++)
        read_member(at, PM_SHAPE_EVENT, members.items[i]);
}

/* Reads a member of a record that holds a wrapper or messages. False if it holds neither. */
static bool read_nested(context at, pm_member member)
{
    const pm_shape_row *row = member.row;
    const bool is_list = row->list && pm_json_is(member.value, '[');
    if (!is_list && !(row->object && pm_json_is(member.value, '{')))
        return false;
    pm_log *log = at.log;
    const size_t path_size = log->path.size, n_pieces = log->pieces.count;
    const bool had_speaker = log->has_speaker;
    log->has_speaker = false;
    extend_path(&log->path, pm_slice_of(row->name), PM_NO_NUMBER);
    at.speaker = !is_list && (at.signs & PM_SIGN_REPLY) ? PM_SPEAKER_MODEL : row->speaker;
    if (is_list)
        read_messages(at, member.value);
    else if (row->object == PM_SHAPE_MESSAGE)
        read_message(at, member.value, PM_NO_NUMBER);
    else if (++at.depth <= MAX_DEPTH)
        read_record(at, member.value);
    log->path.size = path_size;
    const bool was_understood = log->has_speaker || log->pieces.count > n_pieces;
    log->has_speaker |= had_speaker;
    return was_understood;
}

/* The record is a message too, once a member of its own has a piece. */
static bool open_own_message(context *at)
{
    return at->place.message != PM_NO_NUMBER || open_message(at, (pm_slice){0});
}

/* Prose beside a chat that ends unanswered is likely the answer, whatever its name. */
static void check_unread(context *at, pm_slice name, pm_slice value, bool is_prompt)
{
    const bool is_unanswered = at->depth == 0 && at->log->awaits_reply;
    const bool is_suspect = pm_holds_reply(value) || (!is_prompt && pm_holds_prose(value) &&
                                                      (is_unanswered || pm_names_answer(name)));
    if (is_suspect && open_own_message(at))
        add_unknown(*at, name, value);
}

static void check_unlisted(context *at, pm_slice object, const pm_members *members)
{
    const bool is_message = pm_speaker_of_role(members->slots[PM_SLOT_SPEAKER]) == PM_SPEAKER_OTHER;
    pm_json_cursor cursor = pm_json_enter(object);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);)
        if (!pm_members_row(members, PM_SHAPE_RECORD, key, value) &&
            !(is_message && pm_shape_find(PM_SHAPE_MESSAGE, key)))
            check_unread(at, pm_slice_part(key, 1, key.size - 1), value, false);
}

/* Reads a member of a record that is text, or that did not lead where its row says. */
static void read_own_member(context *at, pm_member member)
{
    const pm_shape_row *row = member.row;
    const bool is_text =
        row->writing && pm_json_is(member.value, '"') &&
        ((at->signs & (PM_SIGN_CHUNK | PM_SIGN_ENDS)) || !pm_holds_reply(member.value));
    if (is_text && open_own_message(at)) {
        at->log->has_speaker = true;
        at->log->awaits_reply = false;
        read_member(*at, PM_SHAPE_RECORD, member);
    } else if (row->writing && pm_holds_prose(member.value) && open_own_message(at)) {
        add_unknown(*at, label_of(row), member.value);
    } else if (!at->query->is_chunk) {
        check_unread(at, label_of(row), member.value, row->signs & PM_SIGN_PROMPT);
    }
}

static void read_record_members(context at, pm_slice object, const pm_members *members)
{
    pm_log *log = at.log;
    keep_slots(log, members);
    log->signs |= members->signs;
    at.signs = members->signs;
    at.place.message = PM_NO_NUMBER;
    if (members->signs & PM_SIGN_EVENT) {
        read_event(at, object);
        return;
    }
    const size_t n_pieces = log->pieces.count;
    if (pm_speaker_of_role(members->slots[PM_SLOT_SPEAKER]) && !(members->signs & PM_SIGN_REPLY)) {
        read_message(at, object, PM_NO_NUMBER);
        if (log->pieces.count > n_pieces)
            return;
    }
    for (size_t i = 0; i < members->count; i++) {
        if (!read_nested(at, members->items[i]))
            read_own_member(&at, members->items[i]);
        if (at.depth == 0 && !log->first_member && log->pieces.count > 0)
            log->first_member = members->items[i].row->name;
    }
    if (members->unlisted_size > PM_MIN_PROSE_BYTES && !at.query->is_chunk)
        check_unlisted(&at, object, members);
}

static void read_record(context at, pm_slice object)
{
    pm_members members;
    pm_members_gather(&members, PM_SHAPE_RECORD, object, (pm_slice){0});
    read_record_members(at, object, &members);
}

/* Calls, and the pieces of one text, stay in the order that the record has them in. */
static int compare_pieces(const void *first, const void *second)
{
    const pm_log_piece *a = first, *b = second;
    if (a->message != b->message)
        return a->message < b->message ? -1 : 1;
    if (a->writing != b->writing)
        return a->writing < b->writing ? -1 : 1;
    if (a->label.size != b->label.size)
        return a->label.size < b->label.size ? -1 : 1;
    const int order = a->label.size > 0 ? memcmp(a->label.data, b->label.data, a->label.size) : 0;
    return order ? order : (a->value.data > b->value.data) - (a->value.data < b->value.data);
}

static void sort_pieces(pm_log *log)
{
    pm_log_piece *pieces = log->pieces.items;
    for (size_t i = 1; i < log->pieces.count; i++) {
        if (compare_pieces(&pieces[i - 1], &pieces[i]) > 0) {
            qsort(pieces, log->pieces.count, sizeof *pieces, compare_pieces);
            return;
        }
    }
}

void pm_log_clear(pm_log *log)
{
    pm_buffer_clear(&log->paths);
    pm_buffer_clear(&log->path);
    log->messages.count = log->pieces.count = 0;
    memset(&log->signs, 0, sizeof *log - offsetof(pm_log, signs));
}

void pm_log_free(pm_log *log)
{
    free(log->messages.items);
    free(log->pieces.items);
    pm_buffer_free(&log->paths);
    pm_buffer_free(&log->path);
}

void pm_log_read(pm_log *log, pm_slice json, pm_log_query query)
{
    pm_log_clear(log);
    pm_buffer_puts(&log->path, query.prefix);
    const context at = {.log = log, .query = &query};
    if (query.members)
        read_record_members(at, json, query.members);
    else if (pm_json_is(json, '{'))
        read_record(at, json);
    else if (pm_json_is(json, '['))
        read_messages(at, json);
    log->failed |= log->paths.failed || log->path.failed;
    if (log->failed)
        log->messages.count = log->pieces.count = 0;
    sort_pieces(log);
}

bool pm_signs_mean_chunk(uint32_t signs)
{
    const uint32_t unfinished = PM_SIGN_MAYBE_CHUNK | PM_SIGN_STAMPED;
    return !(signs & PM_SIGN_WHOLE) && ((signs & (PM_SIGN_CHUNK | PM_SIGN_EVENT)) ||
                                        (signs & (unfinished | PM_SIGN_ENDS)) == unfinished);
}

bool pm_log_is_chunk(const pm_log *log)
{
    for (size_t i = 0; i < log->messages.count; i++)
        if (pm_signs_mean_chunk(log->messages.items[i].signs))
            return true;
    return false;
}

void pm_log_write_path(const pm_log *log, const pm_log_piece *piece, pm_buffer *out)
{
    pm_buffer_put(out, pm_log_message_path(log, &log->messages.items[piece->message]));
    extend_path(out, piece->label, piece->number);
}
