/* The draws of vectors/v2.json, for a program that cannot read JSON. CMake writes them out. */
#ifndef PM_TESTS_KNOWN_DRAWS_H
#define PM_TESTS_KNOWN_DRAWS_H

#include <stddef.h>
#include <stdint.h>

typedef struct known_draw {
    const float *logits;
    int32_t vocab_size;
    const int32_t *context;
    int32_t width;
    int32_t token;
} known_draw;

extern const uint8_t known_key_bytes[32];
extern const known_draw known_draws[];
extern const size_t known_draw_count;

#endif
