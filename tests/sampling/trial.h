/* Awkward rows from a seed, and a float64, sort-based judge of the token drawn from them. */
#ifndef PM_TESTS_TRIAL_H
#define PM_TESTS_TRIAL_H

#include "embed/rows.h"

#include <stdlib.h>

#define TRIAL_MAX_PAST 200

typedef struct trial {
    pm_plan plan; /* its stream is the fallback's, at `position` under `seed` */
    uint64_t seed;
    int32_t position;
    int32_t transcript[TRIAL_MAX_PAST];
    void *block; /* the logits start `misalignment` bytes into this, and end with it */
    size_t misalignment, block_size;
} trial;

/* PHILOMARK_TRIALS multiplies the number of rows, for a longer search than CI's. */
static inline uint64_t trials(uint64_t usual)
{
    const char *factor = getenv("PHILOMARK_TRIALS");
    return factor ? usual * strtoull(factor, NULL, 10) : usual;
}

/* The same row on every machine. Release it with trial_free. */
trial *trial_make(pm_prf_version version, uint64_t seed, int32_t max_vocab_size);
trial *trial_make_exactly(pm_prf_version version, uint64_t seed, int32_t vocab_size,
                          pm_logit_type type);
void trial_free(trial *row);

/*
 * Rewrites the logits so that they cancel the noise of the plan's stream. Many tokens then tie,
 * those with the most noise have the lowest logits, and a bound that is too low changes the winner.
 */
void trial_rig(trial *row);

/* A token's clock under version 2, and its noise under either: in float64, by the specification. */
double trial_clock(uint32_t tile_word, int32_t token, uint32_t word);
double trial_noise(const pm_stream *stream, int32_t token);

/*
 * NULL if the result is right, or else what is wrong. A token may differ from the float64 one only
 * where two sums are within 1e-4 or 4 ulp, or a filter's boundary is within 1e-4.
 */
const char *trial_judge(const pm_plan *plan, pm_row_status status, pm_drawn drawn);

#endif
