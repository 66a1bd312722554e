/* Rows to sample from. There are many, so that no cache or branch predictor learns one. */
#ifndef PM_BENCH_LOGITS_H
#define PM_BENCH_LOGITS_H

#include <stdint.h>

typedef enum logits_shape {
    LOGITS_PEAKED, /* -2 ln(rank), shuffled */
    LOGITS_HEAVY,  /* -1.3 ln(rank), shuffled */
    LOGITS_FLAT,   /* -0.5 ln(rank), shuffled */
    LOGITS_EQUAL,
    LOGITS_RISING, /* heavy, sorted */
    LOGITS_FALLING,
    LOGITS_MASKED, /* heavy, with 99 in 100 at -inf */
} logits_shape;

typedef struct logits_set {
    const char *name;
    int32_t count, width;
    float *values; /* [count, width]; free it */
} logits_set;

logits_set logits_make(logits_shape shape, int32_t count, int32_t width);

/* Reads a file of save_logits.py: the count and the width as int32, and then the float32 rows. */
logits_set logits_load(const char *path);

/* A row chosen by `*state`, which moves on. */
const float *logits_pick(const logits_set *rows, uint64_t *state);

/* Reads every value once, as fast as this machine can. */
uint32_t logits_read(const float *values, int64_t count);

#endif
