#include "input/read_ahead.h"

#include <errno.h>

enum { READ_BYTES = 128 << 10, HUGE_BYTES = 4 << 20, PAUSE_MILLISECONDS = 100 };

int pm_read_ahead_open(pm_read_ahead *ahead, const pm_input *input,
                       const pm_corpus_options *options)
{
    const int cause =
        pm_stored_file_open(&ahead->stored, input, options->digests_inputs, &ahead->fault);
    if (cause)
        return cause;
    ahead->file = pm_decompressor_create(&ahead->stored, &ahead->fault);
    if (ahead->file)
        pm_decoder_open(&ahead->decoder, ahead->file, options->encoding, &ahead->fault);
    return ahead->file ? 0 : ENOMEM;
}

void pm_read_ahead_open_part(pm_read_ahead *ahead, pm_converter *converter)
{
    ahead->converter = converter;
}

void pm_read_ahead_close(pm_read_ahead *ahead)
{
    pm_decoder_close(&ahead->decoder);
    pm_decompressor_destroy(ahead->file);
    pm_stored_file_close(&ahead->stored);
    pm_buffer_free(&ahead->bytes);
}

bool pm_read_ahead_is_ready(const pm_read_ahead *ahead, int milliseconds)
{
    if (ahead->converter)
        return pm_converter_is_ready(ahead->converter, milliseconds);
    return ahead->stored.is_regular || pm_decompressor_is_ready(ahead->file, milliseconds);
}

uint64_t pm_read_ahead_position(const pm_read_ahead *ahead)
{
    return ahead->file ? pm_decompressor_position(ahead->file) : 0;
}

static size_t read_some(pm_read_ahead *ahead, char *out, size_t room)
{
    return ahead->converter ? pm_converter_read(ahead->converter, out, room, &ahead->fault)
                            : pm_decoder_read(&ahead->decoder, out, room);
}

/*
 * A record is measured afresh after each fill. So that a long one takes linear time, it grows by a
 * share of its size, unless the writer of a pipe pauses first.
 */
bool pm_read_ahead_fill(pm_read_ahead *ahead)
{
    pm_buffer *bytes = &ahead->bytes;
    const pm_slice kept = pm_read_ahead_bytes(ahead);
    if (ahead->used > 0)
        memmove(bytes->data, kept.data, kept.size);
    bytes->size = kept.size;
    ahead->used = 0;

    const bool is_long = kept.size > READ_BYTES;
    const size_t limit = kept.size + (is_long ? kept.size / 4 : 0) + READ_BYTES;
    if (!pm_buffer_reserve(bytes, limit - kept.size))
        return false;
    do {
        const size_t size = read_some(ahead, bytes->data + bytes->size, limit - bytes->size);
        bytes->size += size;
        ahead->ended = size == 0;
    } while (is_long && !ahead->ended && limit - bytes->size >= PM_DECODER_MIN_READ &&
             pm_read_ahead_is_ready(ahead, PAUSE_MILLISECONDS));
    return true;
}

/* As pm_read_ahead_give, but `out` takes over our memory. False if memory ran out. */
static bool give_memory(pm_read_ahead *ahead, size_t size, pm_buffer *out)
{
    pm_buffer rest = {0}, *bytes = &ahead->bytes;
    if (!pm_buffer_put(&rest, pm_read_ahead_bytes(ahead)) || out->failed ||
        !pm_buffer_reserve(bytes, out->size)) {
        pm_buffer_free(&rest);
        return false;
    }
    memmove(bytes->data + out->size, bytes->data + ahead->used - size, size);
    memcpy(bytes->data, pm_buffer_slice(out).data, out->size);
    bytes->size = out->size + size;
    bytes->failed = false;
    pm_buffer_free(out);
    *out = *bytes;
    *bytes = rest;
    ahead->used = 0;
    return true;
}

void pm_read_ahead_give(pm_read_ahead *ahead, size_t size, pm_buffer *out)
{
    /* A copy of a huge record would double the memory that it takes. */
    if (size < HUGE_BYTES || !give_memory(ahead, size, out))
        pm_buffer_append(out, pm_read_ahead_bytes(ahead).data - size, size);
}
