/*
 * First tokens on the edge between two eighths of a nat, under an opening that ends at that edge.
 * A wrong count then changes how the second token is drawn.
 */
#include "checks.h"
#include "inputs.h"

#include <math.h>
#include <stdlib.h>

/* Each row moves the first token's logit off the edge by one of these. */
static const float offsets[] = {-0.05f, -1e-4f, -1e-6f, 0.0f, 1e-6f, 1e-4f, 0.05f};
enum { ROWS = PM_COUNT(offsets) };

static pm_sampler *start_sampler(trial *t, pm_backend backend, const key_settings *key,
                                 int32_t eighths, int32_t vocab_size, const pm_request *request)
{
    pm_config *config = make_config(t, "{%s, opening_nats: %.3f}", key->yaml, eighths / 8.0);
    pm_sampler_options options = PM_SAMPLER_OPTIONS_INIT;
    options.backend = backend;
    options.vocab_size = vocab_size;
    options.max_batch = ROWS;
    options.max_length = 2;
    pm_sampler *sampler;
    require(t, pm_sampler_create(config, &options, &sampler, &t->error));
    pm_config_destroy(config);
    for (int32_t slot = 0; slot < ROWS; slot++)
        require(t, pm_sampler_start(sampler, slot, request, &t->error));
    return sampler;
}

/* Raises the logit of the token that `request` draws until it is on an edge. Returns that edge. */
static int32_t move_to_edge(trial *t, const key_settings *key, float *logits, int32_t vocab_size,
                            const pm_request *request, int32_t *token)
{
    pm_sampler *sampler = start_sampler(t, PM_BACKEND_AUTO, key, 1, vocab_size, request);
    float probability = 0;
    pm_step_args args = PM_STEP_ARGS_INIT;
    args.rows = 1;
    args.logits = logits;
    args.tokens = token;
    args.probabilities = &probability;
    int32_t edge = 0;
    for (int round = 0; round < 4; round++) { /* a filter keeps other tokens as the logit moves */
        require(t, pm_sampler_step(sampler, &args, &t->error));
        require(t, pm_sampler_rollback(sampler, 0, 1, &t->error));
        if (probability == 1.0f)
            break;
        edge = edge ? edge : PM_MAX((int32_t)(-8 * logf(probability)), 1);
        const double odds = 1 / expm1(edge / 8.0), odds_now = probability / (1.0 - probability);
        logits[*token] += request->temperature * (float)log(odds / odds_now);
    }
    pm_sampler_destroy(sampler);
    return PM_MAX(edge, 1);
}

/* Takes two steps, and notes which rows' openings lasted through both. */
static void take_steps(trial *t, pm_sampler *sampler, const pm_step_args *args, bool *lasted)
{
    for (int step = 0; step < 2; step++)
        require(t, pm_sampler_step(sampler, args, &t->error));
    for (int32_t slot = 0; slot < ROWS; slot++) {
        pm_counts counts = PM_COUNTS_INIT;
        require(t, pm_sampler_counts(sampler, slot, &counts, &t->error));
        lasted[slot] = counts.unmarked == 2;
    }
    pm_sampler_destroy(sampler);
}

void check_opening(trial *t)
{
    static const int32_t top_ks[] = {0, 0, 0, 40, 1000};
    static const float top_ps[] = {1.0f, 1.0f, 0.5f, 0.9f, 0.99f};
    int on_the_edge = 0;
    while (next_case(t, 4 + 3 * t->effort)) {
        const int32_t vocab_size = random_between(t, 2, 1500 * t->effort);
        const key_settings key = random_key(t, random_version(t));
        const uint64_t seed = random_bits(t);
        pm_request request = PM_REQUEST_INIT;
        request.seed = &seed;
        request.temperature = 0.7f + 0.6f * random_unit(t);
        request.top_k = RANDOM_CHOICE(t, top_ks);
        request.top_p = RANDOM_CHOICE(t, top_ps);
        request.min_p = one_in(t, 4) ? 0.02f * random_unit(t) : 0.0f;

        mirror m = {.trial = t};
        float *logits = mirror_add(&m, "logits", ROWS * (size_t)vocab_size, sizeof *logits);
        zipf_logits(t, logits, vocab_size, 0.5f + 1.5f * random_unit(t));
        int32_t token;
        const int32_t edge = move_to_edge(t, &key, logits, vocab_size, &request, &token);
        for (size_t row = ROWS; row-- > 0;) {
            memmove(logits + row * vocab_size, logits, (size_t)vocab_size * sizeof *logits);
            logits[row * vocab_size + token] += offsets[row];
        }
        pm_step_args args = PM_STEP_ARGS_INIT;
        args.rows = ROWS;
        args.logits = logits;
        args.tokens = mirror_add(&m, "tokens", ROWS, sizeof(int32_t));
        mirror_upload(&m);

        bool wanted[ROWS], got[ROWS];
        take_steps(t, start_sampler(t, PM_BACKEND_SCALAR, &key, edge, vocab_size, &request), &args,
                   wanted);
        mirror_redirect(&m, &args, sizeof args);
        take_steps(t, start_sampler(t, PM_BACKEND_CUDA, &key, edge, vocab_size, &request), &args,
                   got);
        expect(t, memcmp(wanted, got, sizeof got) == 0, "an opening ended at another token");
        mirror_compare(&m);
        mirror_free(&m);
        on_the_edge += wanted[1] != wanted[ROWS - 2];
    }
    expect(t, on_the_edge > 0, "no case was on an edge: raise the effort");
}
