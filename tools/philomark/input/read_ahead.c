#include "input/read_ahead.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { READ_BYTES = 128 << 10, HUGE_BYTES = 4 << 20, PAUSE_MILLISECONDS = 100 };

int pm_read_ahead_open(pm_read_ahead *ahead, const char *path, const char *encoding)
{
    ahead->descriptor = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    if (ahead->descriptor < 0)
        return errno;
    ahead->file = pm_decompressor_create(ahead->descriptor, &ahead->fault);
    if (ahead->file)
        pm_decoder_open(&ahead->decoder, ahead->file, encoding, &ahead->fault);
    else
        close(ahead->descriptor);
    return ahead->file ? 0 : ENOMEM;
}

void pm_read_ahead_close(pm_read_ahead *ahead)
{
    if (ahead->file)
        close(ahead->descriptor);
    pm_decoder_close(&ahead->decoder);
    pm_decompressor_destroy(ahead->file);
    pm_buffer_free(&ahead->bytes);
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
        const size_t size =
            pm_decoder_read(&ahead->decoder, bytes->data + bytes->size, limit - bytes->size);
        bytes->size += size;
        ahead->ended = size == 0;
    } while (is_long && !ahead->ended && limit - bytes->size >= PM_DECODER_MIN_READ &&
             pm_decompressor_is_ready(ahead->file, PAUSE_MILLISECONDS));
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
