/* The contents of one file as UTF-8: decompressed, converted, and without a byte-order mark. */
#ifndef PM_INPUT_STREAM_H
#define PM_INPUT_STREAM_H

#include "base/bytes.h"

/* The least room that a read must offer. */
enum { PM_STREAM_MIN_READ = 16 };

typedef struct pm_stream pm_stream;

/* Whether text in this encoding can be read. */
bool pm_encoding_exists(const char *encoding);

/* Reads from `descriptor`, which stays the caller's. NULL if memory ran out. */
pm_stream *pm_stream_create(int descriptor, const char *encoding);
void pm_stream_destroy(pm_stream *stream);

/*
 * Returns some bytes as soon as there are any, and 0 at the end or after a fault. What the encoding
 * does not allow becomes the byte 0xFF, which spoils the record that holds it and no other.
 */
size_t pm_stream_read(pm_stream *stream, char *out, size_t room);

/* Why the stream ended before its time, or NULL. */
const char *pm_stream_fault(const pm_stream *stream);

/* Whether a read might have to wait for the writer of a pipe. */
bool pm_stream_may_block(const pm_stream *stream);

/* How many bytes of the file have been used. */
uint64_t pm_stream_position(const pm_stream *stream);

#endif
