#include "input/joiner.h"

#include "input/logs/events.h"
#include "input/logs/unread.h"

enum { MAX_DOUBTFUL_BYTES = 8 << 20 };

/* What a record is to the streams. */
typedef enum role { ORDINARY, CHUNK, DOUBTFUL, SUMMARY, EMPTY } role;

static void parse_stream(pm_record_reader *reader, pm_parse_input input)
{
    pm_record_read_stream(reader, input.bytes);
}

/* One word of a stream that we do not know must not pass for an answer. */
static void parse_event(pm_record_reader *reader, pm_parse_input input)
{
    pm_record_read_json(reader, input.bytes);
    if (!reader->record.problem && !reader->record.message &&
        strcmp(reader->text_field, PM_TEXT_FIELD) == 0)
        pm_record_refuse(reader, "the event is not a chunk or a reply of a known shape; to score "
                                 "each event on its own, take out the \"data:\" before it");
}

static const pm_format stream_format = {.name = "stream", .parse = parse_stream};
static const pm_format event_format = {.name = "event", .parse = parse_event};

static pm_slice bytes_of(const pm_buffer *bytes, const pm_raw_record *record)
{
    return pm_slice_part(pm_buffer_slice(bytes), record->start, record->end);
}

/* The record's bytes are what the queue has from `start` on. */
static void enqueue_from(pm_joiner *joiner, pm_record_queue *queue, pm_raw_record record,
                         size_t start)
{
    record.start = start;
    record.end = queue->bytes.size;
    joiner->failed |= queue->bytes.failed || !PM_PUSH(queue->records, record);
}

static void enqueue(pm_joiner *joiner, pm_record_queue *queue, pm_raw_record record, pm_slice bytes)
{
    const size_t start = queue->bytes.size;
    pm_buffer_put(&queue->bytes, bytes);
    enqueue_from(joiner, queue, record, start);
}

static void clear_queue(pm_record_queue *queue)
{
    queue->records.count = queue->n_taken = 0;
    pm_buffer_clear(&queue->bytes);
}

static void enqueue_stream(void *user, const pm_reply_stream *stream, uint64_t first_line)
{
    pm_joiner *joiner = user;
    const pm_raw_record record = {
        .source = joiner->latest.source, .line = first_line, .format = &stream_format};
    const size_t start = joiner->ready.bytes.size;
    if (pm_reply_stream_pack(stream, &joiner->ready.bytes))
        enqueue_from(joiner, &joiner->ready, record, start);
}

/* Reads checked JSON into `joiner->log`. */
static pm_chunk read_chunk(pm_joiner *joiner, pm_slice json, uint64_t line)
{
    const char *id_field = joiner->options->id_field;
    const pm_slice *slots = joiner->log.slots;
    pm_log_read(&joiner->log, json,
                (pm_log_query){"", joiner->query.tokens_field, .is_chunk = true});
    joiner->failed |= joiner->log.failed;
    pm_slice id = slots[PM_SLOT_ID].data ? slots[PM_SLOT_ID] : slots[PM_SLOT_REQUEST_ID];
    if (strcmp(id_field, PM_ID_FIELD) != 0) {
        const pm_slice named = pm_json_get(json, id_field);
        id = pm_json_is_missing(named) ? id : named;
    }
    const char *group_field = joiner->options->group_field;
    const pm_slice group = group_field ? pm_json_get(json, group_field) : (pm_slice){0};
    return (pm_chunk){&joiner->log, id, !id_field[0], line, group};
}

static bool is_whole_json(pm_slice json)
{
    pm_json_cursor cursor = pm_json_start(json);
    return pm_json_value(&cursor).data && cursor.at == cursor.end;
}

static bool has_own_text(const pm_joiner *joiner, pm_slice json)
{
    return pm_json_is(pm_json_get(json, joiner->options->text_field), '"');
}

static uint32_t signs_of_messages(const pm_log *log)
{
    uint32_t signs = 0;
    for (size_t i = 0; i < log->messages.count; i++)
        signs |= log->messages.items[i].signs;
    return signs;
}

static role role_of(pm_joiner *joiner, pm_chunk chunk, pm_slice json, bool is_event)
{
    const pm_log *log = chunk.log;
    const uint32_t signs = signs_of_messages(log);
    if (log->signs & PM_SIGN_SUMS_UP)
        return SUMMARY;
    if (log->signs & PM_SIGN_EVENT)
        return CHUNK;
    if (has_own_text(joiner, json))
        return ORDINARY;
    if (pm_log_is_chunk(log) || pm_open_streams_await(&joiner->streams, chunk))
        return CHUNK;
    if (log->messages.count == 0) {
        const bool is_in_stream = is_event || joiner->streams.n_chunks > 0;
        const bool is_empty = (log->signs & (PM_SIGN_CHUNK | PM_SIGN_REPLY)) == PM_SIGN_CHUNK ||
                              (is_in_stream && (log->signs & PM_SIGN_USAGE) &&
                               !(log->signs & PM_SIGN_WHOLE) && !pm_holds_prose(json));
        return is_empty ? EMPTY : ORDINARY;
    }
    if (signs & (PM_SIGN_WHOLE | PM_SIGN_ENDS))
        return ORDINARY;
    if (is_event)
        return log->slots[PM_SLOT_SPEAKER].data ? ORDINARY : CHUNK;
    return signs & PM_SIGN_MAYBE_CHUNK ? DOUBTFUL : ORDINARY;
}

static void release_doubtful(pm_joiner *joiner)
{
    pm_record_queue *queue = &joiner->doubtful;
    for (size_t i = 0; i < queue->records.count; i++)
        enqueue(joiner, &joiner->ready, queue->records.items[i],
                bytes_of(&queue->bytes, &queue->records.items[i]));
    if (queue->records.count > 1)
        joiner->streams.notes |= PM_STREAMS_IN_DOUBT;
    clear_queue(queue);
}

/* A last chunk with the id of any doubtful record shows that they all are chunks. */
static void settle_doubtful(pm_joiner *joiner, pm_chunk last)
{
    pm_record_queue *queue = &joiner->doubtful;
    const uint32_t wanted = PM_SIGN_MAYBE_CHUNK | PM_SIGN_ENDS;
    const bool may_end = (signs_of_messages(last.log) & (wanted | PM_SIGN_WHOLE)) == wanted;
    bool are_chunks = false;
    for (size_t i = 0; may_end && !are_chunks && i < queue->records.count; i++) {
        const pm_slice json = bytes_of(&queue->bytes, &queue->records.items[i]);
        are_chunks = pm_slice_equal(read_chunk(joiner, json, 0).id, last.id);
    }
    for (size_t i = 0; are_chunks && i < queue->records.count; i++) {
        const pm_raw_record *record = &queue->records.items[i];
        pm_open_streams_add(&joiner->streams,
                            read_chunk(joiner, bytes_of(&queue->bytes, record), record->line));
    }
    if (are_chunks)
        clear_queue(queue);
    release_doubtful(joiner);
}

/* Returns whether the record goes on as a record of its own. */
static bool sort_json(pm_joiner *joiner, pm_slice json, bool is_event)
{
    pm_chunk chunk = read_chunk(joiner, json, joiner->latest.line);
    role its_role = role_of(joiner, chunk, json, is_event);
    if (its_role != DOUBTFUL && joiner->doubtful.records.count > 0) {
        settle_doubtful(joiner, chunk);
        chunk = read_chunk(joiner, json, joiner->latest.line);
        its_role = role_of(joiner, chunk, json, is_event);
    }
    switch (its_role) {
    case CHUNK: pm_open_streams_add(&joiner->streams, chunk); return false;
    case EMPTY: return false;
    case DOUBTFUL:
        enqueue(joiner, &joiner->doubtful, joiner->latest, json);
        if (joiner->doubtful.bytes.size > MAX_DOUBTFUL_BYTES)
            release_doubtful(joiner);
        return false;
    case SUMMARY:
        return !pm_open_streams_sum_up(&joiner->streams, chunk.log) || chunk.log->pieces.count > 0;
    default: return true;
    }
}

static bool may_be_chunk(pm_joiner *joiner, pm_slice json)
{
    joiner->query.awaits_last = joiner->streams.open.count + joiner->doubtful.records.count > 0;
    return pm_may_be_chunk(json, &joiner->query);
}

/* Returns whether a line of JSON, or the data of an event, goes on as a record of its own. */
static bool sort_line(pm_joiner *joiner, pm_slice json, bool is_event)
{
    if (pm_slice_is(json, PM_EVENT_DONE)) {
        pm_open_streams_done(&joiner->streams);
        return false;
    }
    if (is_event && json.size == 0)
        return false;
    const bool deserves_a_look = is_event ? pm_json_is(json, '{') : may_be_chunk(joiner, json);
    return !deserves_a_look || !is_whole_json(json) || sort_json(joiner, json, is_event);
}

/* Returns whether the record, which is the last in the batch, stays there as it is. */
static bool sort_record(pm_joiner *joiner, const pm_file_reader *reader, pm_batch *batch,
                        const pm_raw_record *record)
{
    const bool is_json = record->format && record->format->may_hold_chunks && !reader->kind;
    pm_buffer *home = record->format ? &batch->bytes : &batch->problems;
    pm_slice bytes = bytes_of(home, record);
    const bool is_event = is_json && pm_is_event_data(bytes);
    joiner->latest = *record;
    if (is_event) {
        bytes = pm_event_data(bytes, reader->splitter.state.line_end, &joiner->event);
        joiner->failed |= joiner->event.failed;
        joiner->latest.format = &event_format;
    }
    if (!is_json || sort_line(joiner, pm_slice_trim(bytes), is_event)) {
        if (joiner->doubtful.records.count > 0)
            release_doubtful(joiner);
        if (!is_event && joiner->ready.records.count == 0)
            return true;
        enqueue(joiner, &joiner->ready, joiner->latest, bytes);
    }
    home->size = record->start;
    return false;
}

static bool take_ready(pm_joiner *joiner, pm_batch *batch, pm_raw_record *record)
{
    pm_record_queue *queue = &joiner->ready;
    if (queue->records.count == 0)
        return false;
    *record = queue->records.items[queue->n_taken++];
    pm_buffer *home = record->format ? &batch->bytes : &batch->problems;
    const pm_slice bytes = bytes_of(&queue->bytes, record);
    record->start = home->size;
    pm_buffer_put(home, bytes);
    record->end = home->size;
    if (queue->n_taken == queue->records.count)
        clear_queue(queue);
    return true;
}

static void pass_on_notes(pm_joiner *joiner, pm_batch *batch)
{
    static const struct {
        uint32_t note;
        const char *words;
    } notes[] = {
        {PM_STREAMS_JOINED,
         "joined the chunks of each stream by their id; --id-field overrides that"},
        {PM_STREAMS_WITHOUT_IDS,
         "joined chunks that have no ids in the order they came, which mixes any streams that "
         "overlap; --id-field can name a field that tells them apart"},
        {PM_STREAMS_CUT_OFF,
         "a stream has no last chunk, and was scored as far as it goes; if each "
         "chunk has another id, --id-field '' joins them"},
        {PM_STREAMS_PAST_THE_END,
         "chunks follow the last one of their stream, and were scored apart"},
        {PM_STREAMS_IN_DOUBT, "read replies that give no reason for their end as whole ones, since "
                              "no last chunk follows"},
    };
    for (size_t i = 0; i < PM_COUNT(notes); i++)
        if (joiner->streams.notes & notes[i].note)
            pm_choices_add(&batch->choices, joiner->latest.source, "%s", notes[i].words);
    joiner->streams.notes = 0;
}

static bool find_record(pm_joiner *joiner, pm_file_reader *reader, pm_batch *batch,
                        pm_raw_record *record)
{
    while (!joiner->failed && !joiner->streams.failed) {
        if (take_ready(joiner, batch, record))
            return true;
        if (pm_file_reader_next(reader, batch, record)) {
            if (batch->bytes.failed || batch->problems.failed ||
                sort_record(joiner, reader, batch, record))
                return true;
        } else if (reader->finished) {
            release_doubtful(joiner);
            pm_open_streams_cut_off(&joiner->streams);
            if (!joiner->failed && joiner->ready.records.count == 0)
                return false;
        } else {
            return false;
        }
    }
    *record = joiner->latest;
    batch->bytes.failed = true;
    return true;
}

static void start_joining(pm_joiner *joiner, const pm_corpus_options *options)
{
    joiner->options = options;
    joiner->query.text_field = pm_slice_of(options->text_field);
    joiner->query.tokens_field = pm_slice_of(options->tokens_field);
    joiner->streams.close = enqueue_stream;
    joiner->streams.user = joiner;
}

bool pm_joiner_next(pm_joiner *joiner, pm_file_reader *reader, pm_batch *batch,
                    pm_raw_record *record)
{
    if (!joiner->options)
        start_joining(joiner, reader->options);
    const bool has_record = find_record(joiner, reader, batch, record);
    if (joiner->streams.notes)
        pass_on_notes(joiner, batch);
    if (has_record)
        record->number = ++joiner->n_records;
    return has_record;
}

static void free_queue(pm_record_queue *queue)
{
    free(queue->records.items);
    pm_buffer_free(&queue->bytes);
}

void pm_joiner_close(pm_joiner *joiner)
{
    pm_open_streams_free(&joiner->streams);
    free_queue(&joiner->ready);
    free_queue(&joiner->doubtful);
    pm_log_free(&joiner->log);
    pm_buffer_free(&joiner->event);
    *joiner = (pm_joiner){0};
}
