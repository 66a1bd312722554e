#include "input/logs/open_streams.h"

#include "base/hash.h"

enum { CLOSED_EARLY_BITS = 16 };

#define NOT_OPEN SIZE_MAX

static void discard(pm_open_streams *streams, size_t index)
{
    pm_open_stream **items = streams->open.items, *gone = items[index];
    for (streams->open.count--; index < streams->open.count; index++)
        items[index] = items[index + 1];
    streams->bytes -= gone->stream.bytes;
    pm_reply_stream_free(&gone->stream);
    pm_buffer_free(&gone->key);
    free(gone);
}

static void close_stream(pm_open_streams *streams, size_t index)
{
    const pm_open_stream *open = streams->open.items[index];
    streams->close(streams->user, &open->stream, open->first_line);
    discard(streams, index);
}

static uint64_t *closed_early_place(const pm_open_streams *streams, uint64_t key_hash)
{
    return &streams->closed_early[key_hash >> (64 - CLOSED_EARLY_BITS)];
}

/* It has most likely been cut off. If more of it does come, its key will show that. */
static void close_early(pm_open_streams *streams, size_t index)
{
    const uint64_t key_hash = streams->open.items[index]->key_hash;
    if (!streams->closed_early)
        streams->closed_early = calloc(1 << CLOSED_EARLY_BITS, sizeof *streams->closed_early);
    if (streams->closed_early)
        *closed_early_place(streams, key_hash) = key_hash;
    streams->failed |= !streams->closed_early;
    streams->notes |= PM_STREAMS_CUT_OFF;
    close_stream(streams, index);
}

static void keep_to_limits(pm_open_streams *streams)
{
    while (streams->open.count > PM_MAX_OPEN_STREAMS || streams->bytes > PM_MAX_OPEN_BYTES) {
        size_t idlest = 0;
        for (size_t i = 1; i < streams->open.count; i++)
            if (streams->open.items[i]->last_chunk < streams->open.items[idlest]->last_chunk)
                idlest = i;
        close_early(streams, idlest);
    }
}

/* Of Anthropic's events only the first has the message's id, so that cannot sort them. */
static pm_slice sorting_id(pm_chunk chunk, const pm_log_message *message)
{
    const pm_slice id =
        (message->signs & PM_SIGN_ITEM) && message->id.data ? message->id : chunk.id;
    return chunk.ignores_ids || pm_slice_is(id, "\"\"") ? (pm_slice){0} : id;
}

/* Writes a key to `streams->key`, and looks for the stream that has it. */
static size_t find_key(pm_open_streams *streams, pm_slice name, pm_chunk chunk,
                       const pm_log_message *message)
{
    pm_buffer_clear(&streams->key);
    pm_buffer_put(&streams->key, name);
    pm_buffer_puts(&streams->key, message->signs & PM_SIGN_EVENT ? "\n" : "\t");
    pm_buffer_put(&streams->key, pm_log_message_path(chunk.log, message));
    streams->failed |= streams->key.failed;
    const pm_slice key = pm_buffer_slice(&streams->key);
    const uint64_t key_hash = pm_slice_hash(key);
    for (size_t i = streams->open.count; i > 0; i--) {
        const pm_open_stream *open = streams->open.items[i - 1];
        if (open->key_hash == key_hash && pm_slice_equal(pm_buffer_slice(&open->key), key))
            return i - 1;
    }
    return NOT_OPEN;
}

/* Leaves the message's key in `streams->key`. llama-server names its model only at the end. */
static size_t find(pm_open_streams *streams, pm_chunk chunk, const pm_log_message *message)
{
    const pm_slice id = sorting_id(chunk, message), origin = chunk.log->slots[PM_SLOT_ORIGIN];
    const size_t index = find_key(streams, id.data ? id : origin, chunk, message);
    const bool may_be_unnamed = !id.data && origin.data && (message->signs & PM_SIGN_ENDS);
    return index == NOT_OPEN && may_be_unnamed ? find_key(streams, (pm_slice){0}, chunk, message)
                                               : index;
}

/* Whether another choice of the same reply is open. They share a [DONE]. */
static bool has_sibling(const pm_open_streams *streams, pm_slice id)
{
    for (size_t i = 0; i < streams->open.count; i++) {
        const pm_open_stream *open = streams->open.items[i];
        if (open->id_size == id.size && pm_slice_has_prefix(pm_buffer_slice(&open->key), id))
            return true;
    }
    return false;
}

/* Says so if the new stream is the rest of one that was closed. */
static void check_start(pm_open_streams *streams, pm_open_stream *open, pm_slice path)
{
    if (streams->closed_early && *closed_early_place(streams, open->key_hash) == open->key_hash) {
        *closed_early_place(streams, open->key_hash) = 0;
        if (!(open->signs & PM_SIGN_OPENS))
            pm_reply_stream_add_fault(&open->stream, PM_WRITING_SPLIT, path);
    }
    if (open->key_hash == streams->last_ended && open->id_size > 0 &&
        !(open->signs & PM_SIGN_OPENS))
        streams->notes |= PM_STREAMS_PAST_THE_END;
    if (streams->was_interrupted && open->id_size == 0 && !(open->signs & PM_SIGN_OPENS) &&
        (open->signs & (PM_SIGN_EVENT | PM_SIGN_DELTA))) {
        streams->was_interrupted = false;
        pm_reply_stream_add_fault(&open->stream, PM_WRITING_MIXED, path);
    }
}

/* Opens a stream under `streams->key`. */
static size_t open_stream(pm_open_streams *streams, pm_chunk chunk, const pm_log_message *message)
{
    const pm_slice id = sorting_id(chunk, message), key = pm_buffer_slice(&streams->key);
    if (!(message->signs & PM_SIGN_EVENT) && id.data && !has_sibling(streams, id))
        streams->n_awaiting_done++;
    pm_open_stream *open = malloc(sizeof *open);
    if (!open || !PM_PUSH(streams->open, open)) {
        free(open);
        streams->failed = true;
        return NOT_OPEN;
    }
    *open = (pm_open_stream){.id_size = id.size,
                             .key_hash = pm_slice_hash(key),
                             .first_line = chunk.line,
                             .first_chunk = streams->n_chunks,
                             .signs = message->signs};
    pm_buffer_put(&open->key, key);
    if (!chunk.ignores_ids)
        pm_buffer_put(&open->stream.id, id.data ? id : message->id);
    streams->failed |= open->key.failed || open->stream.id.failed;
    open->stream.bytes = open->key.capacity + open->stream.id.capacity;
    check_start(streams, open, pm_log_message_path(chunk.log, message));
    streams->bytes += open->stream.bytes;
    streams->notes |= id.data ? PM_STREAMS_JOINED : PM_STREAMS_WITHOUT_IDS;
    return streams->open.count - 1;
}

/* With no ids, a first chunk begins another stream. Some servers send a role in every chunk. */
static bool interrupts(const pm_open_stream *open, const pm_log_message *message)
{
    return (message->signs & PM_SIGN_OPENS) && open->id_size == 0 &&
           ((message->signs & PM_SIGN_EVENT) || (open->signs & PM_SIGN_OPENS));
}

static void add_message(pm_open_streams *streams, pm_chunk chunk, const pm_log_message *message,
                        const pm_log_piece *pieces, size_t count)
{
    const uint32_t signs = message->signs;
    if ((signs & PM_SIGN_ITEM) && (signs & PM_SIGN_OPENS)) {
        streams->last_reply_chunk = streams->n_chunks;
        return;
    }
    size_t index = find(streams, chunk, message);
    if (index != NOT_OPEN && interrupts(streams->open.items[index], message)) {
        streams->was_interrupted = true;
        streams->notes |= PM_STREAMS_CUT_OFF;
        close_stream(streams, index);
        index = NOT_OPEN;
    }
    const bool is_stray_end = streams->was_interrupted && (signs & PM_SIGN_ENDS);
    if (index == NOT_OPEN && (count > 0 || (signs & PM_SIGN_OPENS) || is_stray_end))
        index = open_stream(streams, chunk, message);
    if (index == NOT_OPEN)
        return;

    pm_open_stream *open = streams->open.items[index];
    open->last_chunk = streams->n_chunks;
    streams->bytes -= open->stream.bytes;
    pm_reply_stream_note_group(&open->stream, chunk.group);
    const bool had_room = pm_reply_stream_add(&open->stream, chunk.log, pieces, count);
    streams->bytes += open->stream.bytes;
    streams->failed |= open->stream.failed;
    if (signs & PM_SIGN_ENDS) {
        streams->last_ended = open->key_hash;
        close_stream(streams, index);
    } else if (!had_room) {
        close_early(streams, index);
    }
    keep_to_limits(streams);
}

void pm_open_streams_add(pm_open_streams *streams, pm_chunk chunk)
{
    const pm_log *log = chunk.log;
    streams->n_chunks++;
    for (size_t i = 0, start = 0, end = 0; i < log->messages.count; i++, start = end) {
        while (end < log->pieces.count && log->pieces.items[end].message == i)
            end++;
        add_message(streams, chunk, &log->messages.items[i],
                    end > start ? &log->pieces.items[start] : NULL, end - start);
    }
}

bool pm_open_streams_await(pm_open_streams *streams, pm_chunk chunk)
{
    for (size_t i = 0; streams->open.count > 0 && i < chunk.log->messages.count; i++) {
        const pm_log_message *message = &chunk.log->messages.items[i];
        if (!(message->signs & PM_SIGN_WHOLE) && find(streams, chunk, message) != NOT_OPEN)
            return true;
    }
    return false;
}

static bool is_item_of(const pm_open_stream *open, const pm_log *reply)
{
    for (size_t i = 0; open->id_size > 0 && i < reply->messages.count; i++)
        if (pm_slice_equal(reply->messages.items[i].id, (pm_slice){open->key.data, open->id_size}))
            return true;
    return false;
}

bool pm_open_streams_sum_up(pm_open_streams *streams, const pm_log *reply)
{
    const size_t n_open = streams->open.count;
    bool ids_match = false;
    for (size_t i = 0; i < streams->open.count && !ids_match; i++)
        ids_match = is_item_of(streams->open.items[i], reply);
    /* Some proxies give the items other ids here, or leave them out. */
    for (size_t i = 0; i < streams->open.count;) {
        const pm_open_stream *open = streams->open.items[i];
        const bool is_its_own =
            ids_match ? is_item_of(open, reply) : open->first_chunk > streams->last_reply_chunk;
        if (!(open->signs & PM_SIGN_ITEM) || !is_its_own)
            i++;
        else if (reply->pieces.count > 0)
            discard(streams, i);
        else
            close_stream(streams, i);
    }
    return streams->open.count < n_open;
}

void pm_open_streams_done(pm_open_streams *streams)
{
    streams->n_awaiting_done -= streams->n_awaiting_done > 0;
    for (size_t i = 0; i < streams->open.count;) {
        const pm_open_stream *open = streams->open.items[i];
        if (!(open->signs & PM_SIGN_EVENT) && (open->id_size == 0 || streams->n_awaiting_done == 0))
            close_stream(streams, i);
        else
            i++;
    }
}

void pm_open_streams_cut_off(pm_open_streams *streams)
{
    while (streams->open.count > 0) {
        streams->notes |= PM_STREAMS_CUT_OFF;
        close_stream(streams, 0);
    }
}

void pm_open_streams_free(pm_open_streams *streams)
{
    while (streams->open.count > 0)
        discard(streams, streams->open.count - 1);
    free(streams->open.items);
    free(streams->closed_early);
    pm_buffer_free(&streams->key);
}
