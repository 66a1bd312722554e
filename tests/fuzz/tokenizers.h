/* The promises of a tokenizer, whatever its format. */
#ifndef PM_TESTS_FUZZ_TOKENIZERS_H
#define PM_TESTS_FUZZ_TOKENIZERS_H

#include "base/utf8.h"
#include "fuzz.h"
#include "text/formats/loader.h"

#include <philomark/text.h>

/* A copy of the exact size, so that the sanitizer sees any read past it. */
static inline void *copy_of(const void *bytes, size_t size)
{
    void *copy = malloc(size ? size : 1);
    REQUIRE(copy);
    return memcpy(copy, bytes, size);
}

static inline void check_offsets(const pm_byte_range *offsets, size_t count, pm_slice text)
{
    pm_byte_range previous = {0};
    for (size_t i = 0; i < count; previous = offsets[i++]) {
        const pm_byte_range bytes = offsets[i];
        REQUIRE(previous.start <= bytes.start && previous.end <= bytes.end);
        REQUIRE(bytes.start <= bytes.end && bytes.end <= text.size);
        const pm_slice covered = pm_slice_part(text, bytes.start, bytes.end);
        REQUIRE(pm_utf8_valid_prefix(covered) == covered.size);
    }
}

/* The ids that come with offsets bypass the cache, so they are a reference for it. */
static inline void check_encoding(const pm_tokenizer *tokenizer, pm_encoder *encoder, pm_slice text)
{
    const char *bytes = (const char *)text.data;
    const int32_t *tokens;
    const pm_byte_range *offsets;
    size_t count, again, size;
    const pm_status status =
        pm_encoder_encode(encoder, bytes, text.size, &tokens, &count, &offsets, NULL);
    REQUIRE((status == PM_ERR_FORMAT) == (pm_utf8_valid_prefix(text) < text.size));
    if (status != PM_OK)
        return;
    check_offsets(offsets, count, text);

    int32_t *expected = copy_of(tokens, count * sizeof *tokens);
    for (int pass = 0; pass < 2; pass++) {
        REQUIRE(pm_encoder_encode(encoder, bytes, text.size, &tokens, &again, NULL, NULL) == PM_OK);
        REQUIRE(again == count && memcmp(tokens, expected, count * sizeof *tokens) == 0);
    }
    char decoded[32];
    REQUIRE(pm_tokenizer_decode(tokenizer, expected, count, decoded, sizeof decoded, &size, NULL) ==
            PM_OK);
    free(expected);
}

/* Leaves in `input` what comes before `divider`, and returns what follows it. */
static inline pm_slice take_after(pm_slice *input, const char *divider)
{
    const char *end = pm_slice_end(*input), *found = pm_slice_find(*input, divider);
    *input = pm_slice_between(input->data, found ? found : end);
    return pm_slice_between(found ? found + strlen(divider) : end, end);
}

/* An input ends with a line that holds only %, and a text. */
static inline pm_slice take_text(pm_slice *input)
{
    return take_after(input, "\n%\n");
}

/* The tokenizer, which has encoded the text, or NULL if it was refused in fit words. */
static inline pm_tokenizer *try_tokenizer(pm_tokenizer_source source, pm_slice text)
{
    pm_error error;
    pm_tokenizer *tokenizer;
    source.file.data = copy_of(source.file.data, source.file.size);
    const pm_status status = pm_tokenizer_build(&source, &tokenizer, &error);
    free((void *)source.file.data);
    if (status != PM_OK) {
        const pm_slice message = pm_slice_of(error.message);
        REQUIRE(!tokenizer && message.size > 0 && pm_utf8_valid_prefix(message) == message.size);
        REQUIRE(!strpbrk(error.message, "\n\r\x1B"));
        return NULL;
    }

    pm_encoder *encoder;
    REQUIRE(pm_encoder_create(tokenizer, &encoder, NULL) == PM_OK);
    check_encoding(tokenizer, encoder, text);
    pm_encoder_destroy(encoder);
    return tokenizer;
}

#endif
