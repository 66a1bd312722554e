#include "input/logs/stream.h"

#include "input/logs/unread.h"

void pm_reply_stream_free(pm_reply_stream *stream)
{
    for (size_t i = 0; i < stream->texts.count; i++) {
        pm_buffer_free(&stream->texts.items[i].path);
        pm_buffer_free(&stream->texts.items[i].value);
    }
    free(stream->texts.items);
    pm_buffer_free(&stream->id);
    pm_buffer_free(&stream->group);
}

static pm_reply_stream_text *find_text(const pm_reply_stream *stream, pm_writing writing,
                                       pm_slice path)
{
    /* One chunk may pass the limit, and must not take quadratic time. */
    for (size_t i = PM_MIN(stream->texts.count, (size_t)PM_MAX_STREAM_TEXTS); i > 0; i--) {
        pm_reply_stream_text *text = &stream->texts.items[i - 1];
        if (text->writing == writing && pm_slice_equal(pm_buffer_slice(&text->path), path))
            return text;
    }
    return NULL;
}

static pm_reply_stream_text *add_text(pm_reply_stream *stream, pm_writing writing, pm_slice path)
{
    const pm_reply_stream_text empty = {.writing = writing, .first_chunk = stream->n_chunks};
    if (!PM_PUSH(stream->texts, empty)) {
        stream->failed = true;
        return NULL;
    }
    pm_reply_stream_text *text = &stream->texts.items[stream->texts.count - 1];
    stream->failed |= !pm_buffer_put(&text->path, path);
    stream->bytes += sizeof *text + text->path.capacity;
    return text;
}

/* Joins two strings, or two lists of ids. Anything else takes the place of what was there. */
static void extend(pm_buffer *joined, pm_slice value)
{
    const pm_slice so_far = pm_buffer_slice(joined);
    const bool are_lists = pm_json_is(so_far, '[') && pm_json_is(value, '[');
    if (are_lists && !pm_json_first(value).data)
        return;
    if (are_lists ? !pm_json_first(so_far).data
                  : !pm_json_is(so_far, '"') || !pm_json_is(value, '"')) {
        joined->size = 0;
        pm_buffer_put(joined, value);
    } else if (pm_buffer_reserve(joined, value.size)) {
        joined->size--;
        pm_buffer_puts(joined, are_lists ? "," : "");
        pm_buffer_put(joined, pm_slice_after(value, 1));
    }
}

/* Gemini and Ollama send each call whole, and every chunk numbers its calls from 0. */
static bool is_whole_call(const pm_log_piece *piece)
{
    return piece->writing == PM_WRITING_ARGUMENTS && !pm_json_is(piece->value, '"');
}

/* Leaves the piece's path in `path`. */
static pm_reply_stream_text *find_text_of(const pm_reply_stream *stream, const pm_log *chunk,
                                          const pm_log_piece *piece, pm_buffer *path)
{
    pm_buffer_clear(path);
    pm_log_write_path(chunk, piece, path);
    return find_text(stream, piece->writing, pm_buffer_slice(path));
}

static void add_piece(pm_reply_stream *stream, const pm_log *chunk, pm_log_piece piece,
                      pm_buffer *path)
{
    const bool restates = chunk->messages.items[piece.message].signs & PM_SIGN_RESTATES;
    pm_reply_stream_text *text = find_text_of(stream, chunk, &piece, path);
    if (text && !restates && is_whole_call(&piece)) {
        piece.number = stream->next_call;
        text = find_text_of(stream, chunk, &piece, path);
    }
    if (piece.number != PM_NO_NUMBER)
        stream->next_call = PM_MAX(stream->next_call, piece.number + 1);
    if (text && restates && text->first_chunk < stream->n_chunks)
        return;
    text = text ? text : add_text(stream, piece.writing, pm_buffer_slice(path));
    if (!text)
        return;

    stream->bytes -= text->value.capacity;
    if (piece.writing != PM_WRITING_UNKNOWN)
        extend(&text->value, piece.value);
    else
        for (pm_slice string; pm_json_take_string(&piece.value, &string);)
            extend(&text->value, string);
    stream->bytes += text->value.capacity;
    stream->failed |= text->value.failed || path->failed;
}

bool pm_reply_stream_add(pm_reply_stream *stream, const pm_log *chunk, const pm_log_piece *pieces,
                         size_t count)
{
    pm_buffer path = {0};
    stream->n_chunks++;
    for (size_t i = 0; i < count; i++)
        add_piece(stream, chunk, pieces[i], &path);
    pm_buffer_free(&path);
    return stream->texts.count < PM_MAX_STREAM_TEXTS;
}

void pm_reply_stream_note_group(pm_reply_stream *stream, pm_slice value)
{
    pm_buffer *group = &stream->group;
    if (pm_json_is_missing(value) || pm_slice_is(value, "\"\"") ||
        pm_slice_equal(value, pm_buffer_slice(group)))
        return;
    const bool disagrees = group->size > 0;
    stream->bytes -= group->capacity;
    group->size = 0;
    stream->failed |= !pm_buffer_put(group, disagrees ? pm_slice_of("[]") : value);
    stream->bytes += group->capacity;
}

void pm_reply_stream_add_fault(pm_reply_stream *stream, pm_writing fault, pm_slice path)
{
    if (!find_text(stream, fault, path))
        add_text(stream, fault, path);
}

/*
 * A packed stream is a run of fields, each a size and then that many bytes: the id, the group, and
 * for each text its kind of writing, its path and its value.
 */
static void pack_field(pm_slice field, pm_buffer *out)
{
    const uint64_t size = field.size;
    pm_buffer_append(out, &size, sizeof size);
    pm_buffer_put(out, field);
}

static pm_slice unpack_field(pm_slice *packed)
{
    uint64_t size;
    memcpy(&size, packed->data, sizeof size);
    const pm_slice field = {packed->data + sizeof size, (size_t)size};
    *packed = pm_slice_after(*packed, sizeof size + field.size);
    return field;
}

/* Servers open with an empty answer, even if the model then only calls a tool. */
static bool is_worth_a_result(const pm_reply_stream *stream, const pm_reply_stream_text *text)
{
    const pm_slice value = pm_buffer_slice(&text->value);
    if (text->writing == PM_WRITING_UNKNOWN)
        return pm_holds_prose(value);
    if (!pm_slice_is(value, "\"\""))
        return true;
    for (size_t i = 0; i < stream->texts.count; i++)
        if (&stream->texts.items[i] != text && stream->texts.items[i].writing < PM_WRITING_UNKNOWN)
            return false;
    return true;
}

bool pm_reply_stream_pack(const pm_reply_stream *stream, pm_buffer *out)
{
    bool has_text = false;
    for (pm_writing writing = PM_WRITING_REASONING; writing < PM_WRITING_INHERITED; writing++) {
        for (size_t i = 0; i < stream->texts.count; i++) {
            const pm_reply_stream_text *text = &stream->texts.items[i];
            if (text->writing != writing || !is_worth_a_result(stream, text))
                continue;
            if (!has_text) {
                pack_field(pm_buffer_slice(&stream->id), out);
                pack_field(pm_buffer_slice(&stream->group), out);
            }
            has_text = true;
            pack_field((pm_slice){&(char){(char)writing}, 1}, out);
            pack_field(pm_buffer_slice(&text->path), out);
            pack_field(pm_buffer_slice(&text->value), out);
        }
    }
    return has_text;
}

pm_slice pm_reply_stream_unpack(pm_slice packed, pm_log *log)
{
    pm_log_clear(log);
    log->slots[PM_SLOT_ID] = unpack_field(&packed);
    const pm_slice group = unpack_field(&packed);
    log->failed = !PM_PUSH(log->messages, (pm_log_message){0});
    while (packed.size > 0 && !log->failed) {
        pm_log_piece piece = {.number = PM_NO_NUMBER};
        piece.writing = (pm_writing)unpack_field(&packed).data[0];
        piece.label = unpack_field(&packed);
        piece.value = unpack_field(&packed);
        log->failed = !PM_PUSH(log->pieces, piece);
    }
    return group;
}
