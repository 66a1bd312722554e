/* Filters on rows that are built for their edges. Each row has settings of its own. */
#include "calls.h"
#include "checks.h"
#include "inputs.h"

#include <stdlib.h>

enum { ROWS = 6 };

/* Fills a row and chooses its settings, which start neutral. */
typedef void row_maker(trial *t, float *logits, int32_t vocab_size, pm_sampling_params *sampling);

/* A probability, equal to the last bit, shows that the same tokens were kept. */
static void try_rows(trial *t, int32_t vocab_size, row_maker *make_row)
{
    mirror m = {.trial = t};
    pm_draw_args args = plain_draw_args(&m, ROWS, vocab_size);
    args.logit_type = one_in(t, 2) ? PM_FLOAT32 : random_between(t, PM_FLOAT32, PM_PROBABILITIES);
    void *encoded =
        mirror_add(&m, "logits", ROWS * (size_t)vocab_size, pm_logit_size(args.logit_type));
    int32_t *top_ks = mirror_add(&m, "top_ks", ROWS, sizeof *top_ks);
    float *top_ps = mirror_add(&m, "top_ps", ROWS, sizeof *top_ps);
    float *min_ps = mirror_add(&m, "min_ps", ROWS, sizeof *min_ps);
    float *temperatures = mirror_add(&m, "temperatures", ROWS, sizeof *temperatures);
    float *logits = require_memory((size_t)vocab_size * sizeof *logits);
    for (int64_t row = 0; row < ROWS; row++) {
        pm_sampling_params sampling = pm_neutral_sampling();
        make_row(t, logits, vocab_size, &sampling);
        expect(t, !pm_sampling_fault(&sampling), "a row would be refused, and so show nothing");
        encode_logits(logits, vocab_size, args.logit_type, encoded, row * vocab_size);
        top_ks[row] = sampling.top_k;
        top_ps[row] = sampling.top_p;
        min_ps[row] = sampling.min_p;
        temperatures[row] = sampling.temperature;
    }
    free(logits);
    args.logits = encoded;
    args.top_ks = top_ks;
    args.top_ps = top_ps;
    args.min_ps = min_ps;
    args.temperatures = temperatures;
    args.probabilities = mirror_add(&m, "probabilities", ROWS, sizeof *args.probabilities);
    compare_draws(&m, plain_config(t), args, 1);
}

/*
 * A crowd of likely tokens, about as many as k or as the kernels' list can hold. They may tie, they
 * lie together or apart, and the rest of the row is masked or far below them.
 */
static void make_crowded_row(trial *t, float *logits, int32_t vocab_size,
                             pm_sampling_params *sampling)
{
    static const int32_t top_ks[] = {2, 3, 32, 33, 40, 50, 64, 65, 99, 100, 101};
    static const int32_t gaps[] = {1, 1, 3, 127, 128, 4099}, levels[] = {1, 4, 1 << 20, 1 << 20};
    const int32_t k = sampling->top_k = RANDOM_CHOICE(t, top_ks);
    sampling->top_p = one_in(t, 2) ? 1.0f : one_in(t, 2) ? 0.5f : random_unit(t);
    sampling->min_p = one_in(t, 4) ? 0.5f + 0.5f * random_unit(t) : 0.0f;

    const bool masked = one_in(t, 2);
    for (int32_t i = 0; i < vocab_size; i++)
        logits[i] = masked ? -INFINITY : -3.0f - 5.0f * random_unit(t);
    const int32_t crowds[] = {1, k - 1, k, k + 1, 3 * k, 511, 512, 513, 600, 2000};
    const int32_t crowd = RANDOM_CHOICE(t, crowds), gap = RANDOM_CHOICE(t, gaps);
    const int32_t steps = RANDOM_CHOICE(t, levels), first = random_between(t, 0, vocab_size - 1);
    for (int32_t i = 0; i < crowd; i++)
        logits[(first + i * gap) % vocab_size] = (float)random_between(t, 1, steps) / (float)steps;
}

/* Likely tokens in every strip of fewer than k piles, so that more strips reach the bar than fit.
 */
static void make_banded_row(trial *t, float *logits, int32_t vocab_size,
                            pm_sampling_params *sampling)
{
    enum { STRIP = 128, PILES = 128 };
    sampling->top_k = 100;
    for (int32_t i = 0; i < vocab_size; i++) {
        const bool likely = i % STRIP == 0 && i / STRIP % PILES < sampling->top_k - 1;
        logits[i] = random_unit(t) - (likely ? 0.0f : 3.0f);
    }
}

/* The widths give the finish each size of block. */
void check_small_top_k(trial *t)
{
    static const int32_t widths[] = {33000, 700, 8001, 16384, 20011, 4096, 140000};
    while (next_case(t, 1 + 2 * t->effort))
        try_rows(t, widths[(size_t)(t->cases - 1) % PM_COUNT(widths)], make_crowded_row);
    if (next_case(t, INT32_MAX))
        try_rows(t, 100000, make_banded_row);
}

/*
 * A row without top-k, whose nucleus may end among ties, or among logits a few ulp apart. It may
 * also end just where a token does, or so near the top that every weight rounds to 1.
 */
static void make_weighed_row(trial *t, float *logits, int32_t vocab_size,
                             pm_sampling_params *sampling)
{
    const pm_sampling_params settings = random_settings(t, vocab_size);
    sampling->temperature = settings.temperature;
    sampling->min_p = settings.min_p;
    sampling->top_p = one_in(t, 2) ? settings.top_p : random_unit(t);
    const float spread = ldexpf(1.0f, -random_between(t, 8, 30));
    switch (random_between(t, 0, 5)) {
    case 0:
        for (int32_t i = 0; i < vocab_size; i++)
            logits[i] = -spread * random_unit(t);
        break;
    case 1:
        for (int32_t i = 0; i < vocab_size; i++)
            logits[i] = -5.0f - spread * random_unit(t);
        logits[random_between(t, 0, vocab_size - 1)] = 0.0f;
        break;
    case 2:
        zipf_logits(t, logits, vocab_size, 2.0f * random_unit(t));
        sampling->temperature = 1.0f;
        sampling->top_p = share_before(logits, vocab_size, random_between(t, 0, vocab_size - 1));
        break;
    case 3: /* A third of the tokens weigh 1 and the others 1/2, so the first are just half. */
        for (int32_t i = 0; i < vocab_size; i++)
            logits[i] = i < vocab_size % 3 ? -INFINITY : i % 3 ? -PM_LN_2 : 0.0f;
        sampling->temperature = 1.0f;
        sampling->top_p = 0.5f;
        break;
    default: random_logits(t, logits, vocab_size); break;
    }
}

/* From 4,097 tokens, several blocks weigh a row. */
void check_probabilities(trial *t)
{
    static const int32_t widths[] = {4097, 8192, 4096, 12345, 5000, 70001};
    while (next_case(t, 1 + 2 * t->effort))
        try_rows(t, widths[(size_t)(t->cases - 1) % PM_COUNT(widths)], make_weighed_row);
}
