/*
 * This calls zlib and zstd themselves. libarchive 3.6 checks no gzip CRC, drops up to 64 KiB before
 * a cut, and refuses the windows of zstd --long.
 */
#include "input/decompressor.h"

#include "base/error.h"
#include "input/byte_queue.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum { MAX_READ = 1 << 30 };

struct pm_decompressor {
    pm_stored_file *source;
    pm_error *fault;

    enum { UNKNOWN, PLAIN, GZIP, ZSTD } packing;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    bool inside_frame; /* A gzip member or zstd frame is open, so the file must not end. */
    pm_byte_queue stored;
};

static bool has_failed(const pm_decompressor *file)
{
    return file->fault->message[0] != '\0';
}

static void set_fault(pm_decompressor *file, const char *what, const char *why)
{
    if (!has_failed(file))
        pm_explain(file->fault, "%s: %s", what, why);
}

static size_t read_stored(void *source, char *out, size_t room)
{
    return pm_stored_file_read(source, out, room);
}

/* Finds the next gzip member, past any padding with zeros. */
static bool start_gzip_member(pm_decompressor *file)
{
    pm_byte_queue *stored = &file->stored;
    while ((file->inside_frame = pm_queue_has_more(stored)) && stored->waiting.data[0] == 0)
        stored->waiting = pm_slice_after(stored->waiting, 1);
    return file->inside_frame && inflateReset(&file->gzip) == Z_OK;
}

static size_t read_gzip(pm_decompressor *file, char *out, size_t room)
{
    pm_byte_queue *stored = &file->stored;
    z_stream *gzip = &file->gzip;
    gzip->next_out = (Bytef *)out;
    gzip->avail_out = (uInt)room;
    while (gzip->avail_out == room && !has_failed(file) &&
           (file->inside_frame || start_gzip_member(file))) {
        gzip->next_in = pm_bytes(stored->waiting);
        gzip->avail_in = (uInt)stored->waiting.size;
        const int result = inflate(gzip, Z_NO_FLUSH);
        stored->waiting = (pm_slice){(const char *)gzip->next_in, gzip->avail_in};
        if (result == Z_STREAM_END)
            file->inside_frame = false;
        else if (result != Z_OK && result != Z_BUF_ERROR)
            set_fault(file, "the gzip data is damaged", gzip->msg ? gzip->msg : zError(result));
        else if (gzip->avail_out == room && !pm_queue_has_more(stored))
            set_fault(file, "the file is truncated", "its gzip data ends early");
    }
    return room - gzip->avail_out;
}

static size_t read_zstd(pm_decompressor *file, void *out, size_t room)
{
    pm_byte_queue *stored = &file->stored;
    ZSTD_outBuffer output = {out, room, 0};
    while (output.pos == 0 && !has_failed(file) &&
           (file->inside_frame || pm_queue_has_more(stored))) {
        ZSTD_inBuffer input = {stored->waiting.data, stored->waiting.size, 0};
        const size_t result = ZSTD_decompressStream(file->zstd, &output, &input);
        stored->waiting = pm_slice_after(stored->waiting, input.pos);
        file->inside_frame = result != 0;
        if (ZSTD_isError(result))
            set_fault(file, "the zstd data cannot be unpacked", ZSTD_getErrorName(result));
        else if (file->inside_frame && output.pos == 0 && !pm_queue_has_more(stored))
            set_fault(file, "the file is truncated", "its zstd data ends early");
    }
    return output.pos;
}

/* A frame of data, or one of the sixteen kinds that a reader skips. */
static bool is_zstd(pm_slice start)
{
    return pm_slice_starts(start, "\x28\xB5\x2F\xFD") ||
           (start.size > 0 && (start.data[0] & 0xF0) == 0x50 &&
            pm_slice_starts(pm_slice_after(start, 1), "\x2A\x4D\x18"));
}

static void start_unpacking(pm_decompressor *file)
{
    const pm_slice start = pm_queue_signature(&file->stored);
    file->packing = pm_slice_starts(start, "\x1F\x8B") ? GZIP : is_zstd(start) ? ZSTD : PLAIN;
    if ((file->packing == GZIP && inflateInit2(&file->gzip, 16 + MAX_WBITS) != Z_OK) ||
        (file->packing == ZSTD && !(file->zstd = ZSTD_createDCtx())))
        set_fault(file, "cannot decompress the file", "out of memory");
    if (file->zstd) /* Archives made with --long need more than the default window. */
        ZSTD_DCtx_setParameter(file->zstd, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
}

pm_decompressor *pm_decompressor_create(pm_stored_file *source, pm_error *fault)
{
    pm_decompressor *file = malloc(sizeof *file);
    if (file) {
        /* Zeroing the queue's room would cost more than reading a small file. */
        memset(file, 0, offsetof(pm_decompressor, stored.data));
        file->source = source;
        file->fault = fault;
        file->stored.read = read_stored;
        file->stored.source = source;
    }
    return file;
}

void pm_decompressor_destroy(pm_decompressor *file)
{
    if (!file)
        return;
    if (file->packing == GZIP)
        inflateEnd(&file->gzip);
    ZSTD_freeDCtx(file->zstd);
    free(file);
}

size_t pm_decompressor_read(pm_decompressor *file, char *out, size_t room)
{
    if (file->packing == UNKNOWN)
        start_unpacking(file);
    room = PM_MIN(room, MAX_READ);
    if (file->packing == PLAIN)
        return pm_queue_pass(&file->stored, out, room);
    return file->packing == GZIP ? read_gzip(file, out, room) : read_zstd(file, out, room);
}

bool pm_decompressor_is_ready(const pm_decompressor *file, int milliseconds)
{
    return file->stored.waiting.size > 0 || pm_stored_file_is_ready(file->source, milliseconds);
}

uint64_t pm_decompressor_position(const pm_decompressor *file)
{
    return file->source->position - file->stored.waiting.size;
}
