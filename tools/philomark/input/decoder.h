/* The bytes of one file as UTF-8, without a byte-order mark. */
#ifndef PM_INPUT_DECODER_H
#define PM_INPUT_DECODER_H

#include "input/byte_queue.h"
#include "input/decompressor.h"

#include <iconv.h>

/* The least room that a read must offer. */
enum { PM_DECODER_MIN_READ = 16 };

/* Starts zeroed. */
typedef struct pm_decoder {
    const char *encoding;
    bool converts;
    iconv_t converter;
    pm_error *fault;
    pm_byte_queue encoded;
} pm_decoder;

bool pm_encoding_exists(const char *encoding);

/*
 * Waits for the file's first bytes. A byte-order mark names the encoding, or else `encoding` does;
 * NULL is UTF-8. Bytes that another encoding does not allow end the file, and `fault` says so.
 */
void pm_decoder_open(pm_decoder *decoder, pm_decompressor *file, const char *encoding,
                     pm_error *fault);
void pm_decoder_close(pm_decoder *decoder);

/* Returns some bytes as soon as there are any, and 0 at the end. UTF-8 passes unchecked. */
size_t pm_decoder_read(pm_decoder *decoder, char *out, size_t room);

#endif
