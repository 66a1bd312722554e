/* Short ways to drive a sampler in tests. What they return lives until clean_up. */
#ifndef PM_TESTS_EMBED_HARNESS_H
#define PM_TESTS_EMBED_HARNESS_H

#include "support/backends.h"

#include <string.h>

/* Starts a slot, after the given changes to the default `request`. */
#define START(sampler, slot, ...)                                                                  \
    do {                                                                                           \
        pm_request request = PM_REQUEST_INIT;                                                      \
        MUST((__VA_ARGS__, pm_sampler_start(sampler, slot, &request, &error)));                    \
    } while (0)

static inline pm_sampler *small_sampler(pm_backend backend, const pm_config *config,
                                        int32_t vocab_size, int32_t max_batch)
{
    return sampler_of(config, (pm_sampler_options){.backend = backend,
                                                   .vocab_size = vocab_size,
                                                   .max_batch = max_batch,
                                                   .max_length = 256});
}

static inline pm_counts counts_of(pm_sampler *sampler, int32_t slot)
{
    pm_counts counts = PM_COUNTS_INIT;
    MUST(pm_sampler_counts(sampler, slot, &counts, &error));
    return counts;
}

/* A slot's output, which must have `length` tokens. */
static inline const int32_t *output_of(pm_sampler *sampler, int32_t slot, int32_t length)
{
    int32_t *tokens = SHARE_ZEROS(PM_BACKEND_AUTO, int32_t, length);
    size_t found = 0;
    MUST(pm_sampler_history(sampler, slot, tokens, (size_t)length, &found, &error));
    cr_assert_eq(found, (size_t)length);
    return tokens;
}

/* Steps the first `rows` slots on equal logits. */
static inline void generate_flat(pm_sampler *sampler, int32_t rows, int32_t vocab_size,
                                 int32_t steps)
{
    const pm_backend backend = pm_sampler_backend(sampler);
    const pm_step_args args = {.rows = rows,
                               .logits = SHARE_ZEROS(backend, float, rows *vocab_size),
                               .tokens = SHARE_ZEROS(backend, int32_t, rows)};
    while (steps-- > 0)
        run_sampler_step(sampler, args);
}

#endif
