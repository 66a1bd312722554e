/* However a batch is ordered, split or read ahead, each row gets the token that it gets alone. */
#include "support/backends.h"
#include "support/dice.h"
#include "trial.h"

TestSuite(batches, .fini = clean_up);

enum { MOST_ROWS = 70 };

/* Rows of one width and type, each with its own shape, settings and past. */
typedef struct batch {
    const pm_config *config;
    int32_t rows, vocab_size, row_stride;
    pm_logit_type type;
    char *logits;

    int32_t transcripts[MOST_ROWS][TRIAL_MAX_PAST], prompt_lengths[MOST_ROWS], lengths[MOST_ROWS];
    uint8_t skip[MOST_ROWS];
    uint64_t seeds[MOST_ROWS];
    int32_t top_ks[MOST_ROWS];
    float temperatures[MOST_ROWS], top_ps[MOST_ROWS], min_ps[MOST_ROWS];
    float repetition[MOST_ROWS], frequency[MOST_ROWS], presence[MOST_ROWS];
} batch;

typedef struct answers {
    int32_t tokens[MOST_ROWS];
    pm_row_status statuses[MOST_ROWS];
    float probabilities[MOST_ROWS];
} answers;

static char *logits_of(const batch *in, int32_t row)
{
    return in->logits + (size_t)row * (size_t)in->row_stride * pm_logit_size(in->type);
}

static void put_row(batch *in, int32_t row, const trial *from)
{
    const pm_plan *plan = &from->plan;
    memcpy(logits_of(in, row), plan->logits, from->block_size - from->misalignment);
    memcpy(in->transcripts[row], from->transcript, sizeof from->transcript);
    in->prompt_lengths[row] = plan->transcript.prompt_length;
    in->lengths[row] = plan->transcript.length;
    in->skip[row] = from->seed % 3 == 0;
    in->seeds[row] = from->seed;
    in->temperatures[row] = plan->sampling.temperature;
    in->top_ks[row] = plan->sampling.top_k;
    in->top_ps[row] = plan->sampling.top_p;
    in->min_ps[row] = plan->sampling.min_p;
    in->repetition[row] = plan->sampling.repetition_penalty;
    in->frequency[row] = plan->sampling.frequency_penalty;
    in->presence[row] = plan->sampling.presence_penalty;
}

/* The last row ends with its block, so a sanitizer sees a read past it. */
static batch *roll_batch(dice *d, pm_prf_version version, int32_t rows, int32_t vocab_size,
                         pm_logit_type type)
{
    batch *in = SHARE_ZEROS(PM_BACKEND_AUTO, batch, 1);
    in->config = config_of("{%s, opening_nats: 0, deduplicate_contexts: none}",
                           key_settings(version, roll_bits(d)));
    in->rows = rows;
    in->vocab_size = vocab_size;
    in->row_stride = vocab_size + roll(d, 3);
    in->type = type;
    const size_t elements = (size_t)(rows - 1) * (size_t)in->row_stride + (size_t)vocab_size;
    in->logits = share(PM_BACKEND_AUTO, NULL, elements * pm_logit_size(type));
    for (int32_t row = 0; row < rows; row++) {
        trial *from = trial_make_exactly(version, roll_bits(d), vocab_size, type);
        put_row(in, row, from);
        trial_free(from);
    }
    return in;
}

/* One stateless call for `rows` rows from `first` on. */
static void draw_rows(pm_backend backend, const batch *in, int32_t first, int32_t rows,
                      bool with_probabilities, answers *out)
{
    run_draw(in->config,
             (pm_draw_args){
                 .backend = backend,
                 .rows = rows,
                 .logits = logits_of(in, first),
                 .logit_type = in->type,
                 .vocab_size = in->vocab_size,
                 .row_stride = in->row_stride,
                 .history = {in->transcripts + first, TRIAL_MAX_PAST, in->prompt_lengths + first,
                             in->lengths + first, PM_INT32, 0},
                 .skip = in->skip + first,
                 .seeds = in->seeds + first,
                 .temperatures = in->temperatures + first,
                 .top_ks = in->top_ks + first,
                 .top_ps = in->top_ps + first,
                 .min_ps = in->min_ps + first,
                 .repetition_penalties = in->repetition + first,
                 .frequency_penalties = in->frequency + first,
                 .presence_penalties = in->presence + first,
                 .tokens = out->tokens + first,
                 .statuses = out->statuses + first,
                 .probabilities = with_probabilities ? out->probabilities + first : NULL,
             });
}

static void admit(pm_sampler *sampler, int32_t slot, const batch *in, int32_t row)
{
    pm_request request = PM_REQUEST_INIT;
    request.prompt = in->transcripts[row];
    request.prompt_length = (size_t)in->prompt_lengths[row];
    request.watermark = !in->skip[row];
    request.seed = &in->seeds[row];
    request.temperature = in->temperatures[row];
    request.top_k = in->top_ks[row];
    request.top_p = in->top_ps[row];
    request.min_p = in->min_ps[row];
    request.repetition_penalty = in->repetition[row];
    request.frequency_penalty = in->frequency[row];
    request.presence_penalty = in->presence[row];
    MUST(pm_sampler_start(sampler, slot, &request, &error));
    MUST(pm_sampler_append(sampler, slot, request.prompt + request.prompt_length,
                           (size_t)in->lengths[row] - request.prompt_length, &error));
}

/* One step of a sampler whose slots run against the rows. */
static void step_rows(pm_backend backend, const batch *in, int32_t threads, bool with_probabilities,
                      answers *out)
{
    pm_sampler *sampler = sampler_of(in->config, (pm_sampler_options){
                                                     .backend = backend,
                                                     .vocab_size = in->vocab_size,
                                                     .max_batch = in->rows,
                                                     .max_length = TRIAL_MAX_PAST + 1,
                                                     .threads = threads,
                                                 });
    int32_t slots[MOST_ROWS];
    for (int32_t row = 0; row < in->rows; row++)
        admit(sampler, slots[row] = in->rows - 1 - row, in, row);
    run_sampler_step(sampler, (pm_step_args){
                                  .rows = in->rows,
                                  .slots = slots,
                                  .logits = in->logits,
                                  .logit_type = in->type,
                                  .row_stride = in->row_stride,
                                  .tokens = out->tokens,
                                  .statuses = out->statuses,
                                  .probabilities = with_probabilities ? out->probabilities : NULL,
                              });
}

static void expect_same(const answers *got, const answers *want, bool with_probabilities,
                        const char *caller, pm_backend backend, uint64_t seed)
{
    for (int32_t row = 0; row < MOST_ROWS; row++)
        if (got->tokens[row] != want->tokens[row] || got->statuses[row] != want->statuses[row] ||
            (with_probabilities && got->probabilities[row] != want->probabilities[row]))
            cr_assert_fail("seed %llu, row %d: %s on %s gives %d at %a; alone it is %d at %a",
                           seed + 0ull, row, caller, pm_backend_name(backend), got->tokens[row],
                           got->probabilities[row], want->tokens[row], want->probabilities[row]);
}

static void check_batch(const batch *in, pm_backend first_backend, uint64_t seed)
{
    answers alone = {0};
    for (int32_t row = 0; row < in->rows; row++)
        draw_rows(PM_BACKEND_SCALAR, in, row, 1, true, &alone);

    for (pm_backend backend = first_backend; backend != PM_BACKEND_AUTO;
         backend = next_backend(backend))
        for (int with_probabilities = 0; with_probabilities < 2; with_probabilities++) {
            answers drawn = {0}, stepped = {0};
            draw_rows(backend, in, 0, in->rows, with_probabilities, &drawn);
            expect_same(&drawn, &alone, with_probabilities, "pm_draw", backend, seed);
            step_rows(backend, in, seed % 2 ? 3 : 1, with_probabilities, &stepped);
            expect_same(&stepped, &alone, with_probabilities, "a sampler", backend, seed);
        }
    clean_up();
}

TEST_EACH_VERSION(batches, narrow_rows_draw_as_they_do_alone)
{
    for (uint64_t seed = 0; seed < trials(16); seed++) {
        dice d = {seed};
        const int32_t rows = 2 + roll(&d, MOST_ROWS - 1), vocab_size = 1 + roll(&d, 8 << seed % 10);
        check_batch(roll_batch(&d, version, rows, vocab_size, (pm_logit_type)(seed / 2 % 4)),
                    PM_BACKEND_SCALAR, seed);
    }
}

TEST_EACH_VERSION(batches, rows_that_outgrow_the_cache_draw_as_they_do_alone)
{
    for (uint64_t seed = 0; seed < trials(1); seed++) {
        dice d = {seed};
        check_batch(roll_batch(&d, version, 33, 151936, (pm_logit_type)(seed % 4)),
                    next_backend(PM_BACKEND_SCALAR), seed);
    }
}
