/*
 * Any number of threads gives the same tokens, and a step allocates nothing. This is a plain
 * program, so that it runs under TSan; the linker sends the library's allocations through it.
 */
#include "../support/dice.h"

#include <philomark/philomark.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 13, WIDTH = 3000, STEPS = 100 };

static atomic_int allocations;

#define COUNTED(name, parameters, arguments)                                                       \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        allocations++;                                                                             \
        return __real_##name arguments;                                                            \
    }
COUNTED(malloc, (size_t size), (size))
COUNTED(calloc, (size_t count, size_t size), (count, size))
COUNTED(realloc, (void *block, size_t size), (block, size))

static pm_error error;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "%s %s\n", what, error.message);
        exit(EXIT_FAILURE);
    }
}

static uint64_t digest_with(const pm_config *config, int32_t threads)
{
    static float logits[ROWS][3][WIDTH];
    pm_sampler *sampler;
    const pm_sampler_options options = {
        .struct_size = sizeof options, .vocab_size = WIDTH, .max_batch = ROWS, .threads = threads};
    const int at_first = allocations;
    require(pm_sampler_create(config, &options, &sampler, &error) == PM_OK, "create:");
    require(allocations > at_first, "allocations are not being counted");

    dice d = {1};
    for (int32_t row = 0; row < ROWS; row++) {
        pm_request request = PM_REQUEST_INIT;
        request.seed = &d.state;
        request.top_p = row % 2 ? 0.9f : 1;
        request.top_k = row % 3 ? 0 : 4;
        request.presence_penalty = row % 4 ? 0 : 0.1f;
        require(pm_sampler_start(sampler, row, &request, &error) == PM_OK, "start:");
        for (int32_t i = 0; i < 3 * WIDTH; i++)
            logits[row][i / WIDTH][i % WIDTH] = roll_fraction(&d) - (float)(i % WIDTH) / 2;
    }

    const int before_steps = allocations;
    uint64_t digest = 0;
    for (int32_t step = 0; step < STEPS; step++) {
        int32_t drafts[ROWS][2], draft_counts[ROWS], tokens[ROWS][3], counts[ROWS];
        const pm_draft_args draft = {.struct_size = sizeof draft,
                                     .rows = 1 + step % ROWS,
                                     .max_ngram = 3,
                                     .max_draft = 2,
                                     .drafts = drafts,
                                     .counts = draft_counts};
        const pm_step_args verify = {.struct_size = sizeof verify,
                                     .rows = draft.rows,
                                     .logits = logits,
                                     .max_draft = 2,
                                     .drafts = drafts,
                                     .draft_counts = draft_counts,
                                     .tokens = tokens,
                                     .counts = counts};
        require(pm_sampler_draft(sampler, &draft, &error) == PM_OK, "draft:");
        require(pm_sampler_verify(sampler, &verify, &error) == PM_OK, "verify:");
        for (int32_t i = 0; i < 3 * draft.rows; i++)
            digest = digest * 1000003 + (uint64_t)tokens[i / 3][i % 3];
    }
    require(allocations == before_steps, "a step allocated memory");
    pm_sampler_destroy(sampler);
    return digest;
}

static void check(const char *yaml)
{
    pm_config *config;
    require(pm_config_parse(yaml, strlen(yaml), NULL, &config, &error) == PM_OK, "config:");
    const uint64_t alone = digest_with(config, 1);
    for (int32_t threads = 2; threads <= 16; threads *= 2)
        require(digest_with(config, threads) == alone, "threads changed the tokens");
    pm_config_destroy(config);
}

int main(void)
{
    setenv("TEST_SECRET", "000102030405060708090a0b0c0d0e0f", 1);
    check("key: 42");
    check("{prf: blake2s-philox-v2, secret_env: TEST_SECRET, opening_nats: 5}");
    return EXIT_SUCCESS;
}
