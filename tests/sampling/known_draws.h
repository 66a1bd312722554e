/* The draws of vectors/v2.json, for a program that cannot read JSON. CMake writes them out. */
#ifndef PM_TESTS_KNOWN_DRAWS_H
#define PM_TESTS_KNOWN_DRAWS_H

#include "prf/key.h"

typedef struct known_draw {
    const float *logits;
    int32_t vocab_size;
    const int32_t *context;
    int32_t width;
    int32_t token;
} known_draw;

extern const pm_key known_key;
extern const known_draw known_draws[];
extern const size_t known_draw_count;

#endif
