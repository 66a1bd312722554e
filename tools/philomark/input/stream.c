/* Three stages, each pulling from the one before: the file, decompression, conversion. */
#include "input/stream.h"

#include "base/error.h"

#include <errno.h>
#include <iconv.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum { QUEUE_BYTES = 64 << 10, MAX_READ = 1 << 30, SIGNATURE_BYTES = 4 };

typedef size_t stage(pm_stream *stream, char *out, size_t room);

/* What one stage has produced and the next has yet to use. */
typedef struct queue {
    stage *source;
    size_t start;
    size_t end;
    bool ended;
    char data[QUEUE_BYTES];
} queue;

struct pm_stream {
    int descriptor;
    uint64_t position;
    const char *encoding;
    bool started;
    pm_error fault;

    z_stream gzip;
    ZSTD_DCtx *zstd;
    bool inside_frame; /* A gzip member or zstd frame is open, so the file must not end. */

    iconv_t converter;
    size_t unit; /* Bytes in a code unit of the encoding; 0 if nothing is converted. */

    queue stored;
    queue plain;
};

static pm_slice waiting(const queue *bytes)
{
    return (pm_slice){bytes->data + bytes->start, bytes->end - bytes->start};
}

/* Tries to have `count` bytes waiting. False if the source ends first. */
static bool await(pm_stream *stream, queue *bytes, size_t count)
{
    while (bytes->end - bytes->start < count && !bytes->ended) {
        memmove(bytes->data, bytes->data + bytes->start, bytes->end - bytes->start);
        bytes->end -= bytes->start;
        bytes->start = 0;
        const size_t size =
            bytes->source(stream, bytes->data + bytes->end, QUEUE_BYTES - bytes->end);
        bytes->end += size;
        bytes->ended = size == 0;
    }
    return bytes->end - bytes->start >= count;
}

/* Passes bytes on unchanged: first those that wait, then straight from the source. */
static size_t pass(pm_stream *stream, queue *bytes, char *out, size_t room)
{
    const pm_slice ready = waiting(bytes);
    if (ready.size == 0)
        return bytes->ended ? 0 : bytes->source(stream, out, room);
    const size_t size = ready.size < room ? ready.size : room;
    memcpy(out, ready.data, size);
    bytes->start += size;
    return size;
}

static void set_fault(pm_stream *stream, const char *what, const char *why)
{
    if (!pm_stream_fault(stream))
        pm_explain(&stream->fault, "%s: %s", what, why);
}

static size_t read_file(pm_stream *stream, char *out, size_t room)
{
    ssize_t size;
    while ((size = read(stream->descriptor, out, room)) < 0) {
        if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = stream->descriptor, .events = POLLIN}, 1, -1);
        } else if (errno != EINTR) {
            set_fault(stream, "cannot read the file", strerror(errno));
            return 0;
        }
    }
    stream->position += (size_t)size;
    return (size_t)size;
}

static size_t read_uncompressed(pm_stream *stream, char *out, size_t room)
{
    return pass(stream, &stream->stored, out, room);
}

/* Finds the next gzip member, past any padding with zeros. */
static bool start_gzip_member(pm_stream *stream)
{
    queue *stored = &stream->stored;
    while (await(stream, stored, 1) && stored->data[stored->start] == 0)
        stored->start++;
    stream->inside_frame = await(stream, stored, 1);
    return stream->inside_frame && inflateReset(&stream->gzip) == Z_OK;
}

static size_t read_gzip(pm_stream *stream, char *out, size_t room)
{
    queue *stored = &stream->stored;
    z_stream *gzip = &stream->gzip;
    gzip->next_out = (Bytef *)out;
    gzip->avail_out = (uInt)room;
    while (gzip->avail_out == room && !pm_stream_fault(stream)) {
        if (!stream->inside_frame && !start_gzip_member(stream))
            break;
        gzip->next_in = (Bytef *)stored->data + stored->start;
        gzip->avail_in = (uInt)waiting(stored).size;
        const int result = inflate(gzip, Z_NO_FLUSH);
        stored->start = stored->end - gzip->avail_in;
        if (result == Z_STREAM_END)
            stream->inside_frame = false;
        else if (result != Z_OK && result != Z_BUF_ERROR)
            set_fault(stream, "the gzip data is damaged", gzip->msg ? gzip->msg : zError(result));
        else if (gzip->avail_out == room && !await(stream, stored, 1))
            set_fault(stream, "the file is truncated", "its gzip data ends early");
    }
    return room - gzip->avail_out;
}

static size_t read_zstd(pm_stream *stream, char *out, size_t room)
{
    queue *stored = &stream->stored;
    ZSTD_outBuffer output = {.size = room};
    output.dst = out;
    while (output.pos == 0 && !pm_stream_fault(stream)) {
        if (!stream->inside_frame && !await(stream, stored, 1))
            break;
        ZSTD_inBuffer input = {stored->data, stored->end, stored->start};
        const size_t result = ZSTD_decompressStream(stream->zstd, &output, &input);
        stored->start = input.pos;
        stream->inside_frame = result != 0;
        if (ZSTD_isError(result))
            set_fault(stream, "the zstd data cannot be unpacked", ZSTD_getErrorName(result));
        else if (stream->inside_frame && output.pos == 0 && !await(stream, stored, 1))
            set_fault(stream, "the file is truncated", "its zstd data ends early");
    }
    return output.pos;
}

static size_t read_converted(pm_stream *stream, char *out, size_t room)
{
    queue *plain = &stream->plain;
    char *at = out;
    while (at == out && await(stream, plain, 1)) {
        char *in = plain->data + plain->start;
        size_t left = waiting(plain).size;
        const bool stuck = iconv(stream->converter, &in, &left, &at, &room) == (size_t)-1;
        const bool incomplete = errno == EINVAL;
        plain->start = plain->end - left;
        if (!stuck || at > out || (incomplete && await(stream, plain, left + 1)))
            continue;
        plain->start += left < stream->unit ? left : stream->unit;
        *at++ = (char)0xFF;
    }
    return (size_t)(at - out);
}

/* A frame of data, or one of the sixteen kinds that a reader skips. */
static bool is_zstd(pm_slice start)
{
    return pm_slice_starts(start, "\x28\xB5\x2F\xFD") ||
           (start.size > 0 && (start.data[0] & 0xF0) == 0x50 &&
            pm_slice_starts(pm_slice_after(start, 1), "\x2A\x4D\x18"));
}

static void choose_decompression(pm_stream *stream)
{
    await(stream, &stream->stored, SIGNATURE_BYTES);
    const pm_slice start = waiting(&stream->stored);
    bool ready = true;
    if (pm_slice_starts(start, "\x1F\x8B")) {
        stream->plain.source = read_gzip;
        ready = inflateInit2(&stream->gzip, 16 + MAX_WBITS) == Z_OK;
    } else if (is_zstd(start)) {
        stream->plain.source = read_zstd;
        stream->zstd = ZSTD_createDCtx();
        ready = stream->zstd != NULL;
        if (ready) /* Archives made with --long need more than the default window. */
            ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax,
                                   ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    }
    if (!ready)
        set_fault(stream, "cannot decompress the file", "out of memory");
}

/* Passes over a byte-order mark and returns the encoding that it stands for, or NULL. */
static const char *take_byte_order_mark(queue *plain)
{
    static const struct {
        pm_slice mark;
        const char *encoding;
    } marks[] = {
        {{"\xEF\xBB\xBF", 3}, "UTF-8"},    {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
        {{"\0\0\xFE\xFF", 4}, "UTF-32BE"}, {{"\xFF\xFE", 2}, "UTF-16LE"},
        {{"\xFE\xFF", 2}, "UTF-16BE"},
    };
    const pm_slice start = waiting(plain);
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        const pm_slice mark = marks[i].mark;
        if (start.size >= mark.size && memcmp(start.data, mark.data, mark.size) == 0) {
            plain->start += mark.size;
            return marks[i].encoding;
        }
    }
    return NULL;
}

/* Without a mark, UTF-16 shows in the zero bytes of two leading ASCII characters. */
static const char *guess_encoding(pm_slice start)
{
    const char *c = start.data;
    if (start.size >= 4 && c[0] && !c[1] && c[2] && !c[3])
        return "UTF-16LE";
    if (start.size >= 4 && !c[0] && c[1] && !c[2] && c[3])
        return "UTF-16BE";
    return "UTF-8";
}

static bool open_converter(const char *encoding, iconv_t *converter)
{
    *converter = iconv_open("UTF-8", encoding);
    return (intptr_t)*converter != -1;
}

static void choose_conversion(pm_stream *stream)
{
    await(stream, &stream->plain, SIGNATURE_BYTES);
    const char *encoding = take_byte_order_mark(&stream->plain);
    if (!encoding)
        encoding = stream->encoding ? stream->encoding : guess_encoding(waiting(&stream->plain));
    if (strcmp(encoding, "UTF-8") == 0)
        return;
    if (open_converter(encoding, &stream->converter)) {
        stream->unit = strstr(encoding, "-32") ? 4 : strstr(encoding, "-16") ? 2 : 1;
    } else {
        set_fault(stream, "this system cannot convert from the encoding", encoding);
        stream->plain.start = stream->plain.end;
        stream->plain.ended = true;
    }
}

bool pm_encoding_exists(const char *encoding)
{
    iconv_t converter;
    return open_converter(encoding, &converter) && iconv_close(converter) == 0;
}

pm_stream *pm_stream_create(int descriptor, const char *encoding)
{
    pm_stream *stream = calloc(1, sizeof *stream);
    if (stream) {
        stream->descriptor = descriptor;
        stream->encoding = encoding;
        stream->stored.source = read_file;
        stream->plain.source = read_uncompressed;
    }
    return stream;
}

void pm_stream_destroy(pm_stream *stream)
{
    if (!stream)
        return;
    if (stream->plain.source == read_gzip)
        inflateEnd(&stream->gzip);
    ZSTD_freeDCtx(stream->zstd);
    if (stream->unit > 0)
        iconv_close(stream->converter);
    free(stream);
}

size_t pm_stream_read(pm_stream *stream, char *out, size_t room)
{
    if (!stream->started) {
        stream->started = true;
        choose_decompression(stream);
        choose_conversion(stream);
    }
    room = room < MAX_READ ? room : MAX_READ;
    if (stream->unit > 0)
        return read_converted(stream, out, room);
    return pass(stream, &stream->plain, out, room);
}

const char *pm_stream_fault(const pm_stream *stream)
{
    return stream->fault.message[0] ? stream->fault.message : NULL;
}

bool pm_stream_may_block(const pm_stream *stream)
{
    return poll(&(struct pollfd){.fd = stream->descriptor, .events = POLLIN}, 1, 0) == 0;
}

uint64_t pm_stream_position(const pm_stream *stream)
{
    return stream->position - waiting(&stream->stored).size;
}
