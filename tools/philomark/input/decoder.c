#include "input/decoder.h"

#include "base/encoding.h"
#include "base/error.h"

#include <errno.h>
#include <strings.h>

static bool open_converter(const char *encoding, iconv_t *converter)
{
    *converter = iconv_open("UTF-8", encoding);
    return (intptr_t)*converter != -1;
}

bool pm_encoding_exists(const char *encoding)
{
    iconv_t converter;
    return open_converter(encoding, &converter) && iconv_close(converter) == 0;
}

/* Ends the file here. An earlier fault, such as a cut archive, is the better explanation. */
static void give_up(pm_decoder *decoder, const char *why)
{
    if (!decoder->fault->message[0])
        pm_explain(decoder->fault, "%s %s", why, decoder->encoding);
    decoder->encoded.waiting.size = 0;
    decoder->encoded.ended = true;
}

static size_t read_unpacked(void *file, char *out, size_t room)
{
    return pm_decompressor_read(file, out, room);
}

void pm_decoder_open(pm_decoder *decoder, pm_decompressor *file, const char *encoding,
                     pm_error *fault)
{
    decoder->fault = fault;
    decoder->encoded.read = read_unpacked;
    decoder->encoded.source = file;
    pm_queue_signature(&decoder->encoded);
    const char *marked = pm_take_byte_order_mark(&decoder->encoded.waiting);
    decoder->encoding = marked ? marked : encoding;
    if (decoder->encoding && strcasecmp(decoder->encoding, "UTF-8") != 0 &&
        strcasecmp(decoder->encoding, "UTF8") != 0) {
        decoder->converts = open_converter(decoder->encoding, &decoder->converter);
        if (!decoder->converts)
            give_up(decoder, "this system cannot convert from");
    }
}

void pm_decoder_close(pm_decoder *decoder)
{
    if (decoder->converts)
        iconv_close(decoder->converter);
}

size_t pm_decoder_read(pm_decoder *decoder, char *out, size_t room)
{
    pm_byte_queue *encoded = &decoder->encoded;
    if (!decoder->converts)
        return pm_queue_pass(encoded, out, room);
    char *at = out;
    while (at == out && pm_queue_has_more(encoded)) {
        char *in = encoded->data + (encoded->waiting.data - encoded->data);
        const size_t result = iconv(decoder->converter, &in, &encoded->waiting.size, &at, &room);
        encoded->waiting.data = in;
        if (result != (size_t)-1 || at > out)
            continue;
        if (errno != EINVAL)
            give_up(decoder, "the rest of the file is not read, as this line is not valid");
        else if (!pm_queue_refill(encoded))
            give_up(decoder, "the file is truncated: it ends inside a character of");
    }
    if (at == out) /* Hebrew and Vietnamese hold a letter back, in case an accent follows. */
        iconv(decoder->converter, NULL, NULL, &at, &room);
    return (size_t)(at - out);
}
