/* The public sampler: it checks what the host can see, warns, and hands the work to an engine. */
#include "base/error.h"
#include "base/sized.h"
#include "config/config.h"
#include "embed/arguments.h"
#include "embed/device.h"
#include "embed/draft.h"
#include "embed/random.h"

#include <openssl/crypto.h>
#include <stdlib.h>

struct pm_sampler {
    pm_engine *engine;
    pm_sampler_options options;
    pm_sampling_params defaults;
    int32_t opening_eighths;
    bool opening_is_set;
    bool seed_picks_key;
    bool warned_of_opening;
    bool warned_of_greedy;
    bool warned_of_forks;
    bool started[]; /* [max_batch] */
};

static pm_status complete_options(pm_sampler_options *options, pm_error *error)
{
    PM_TRY(pm_check_range("vocab_size", options->vocab_size, 1, PM_MAX_VOCAB_SIZE, error));
    PM_TRY(pm_complete_count("num_valid_tokens", &options->num_valid_tokens, options->vocab_size,
                             options->vocab_size, error));
    PM_TRY(pm_complete_count("max_batch", &options->max_batch, 8, PM_MAX_BATCH, error));
    PM_TRY(pm_complete_count("max_length", &options->max_length, 32768, PM_MAX_LENGTH, error));
    PM_TRY(pm_complete_count("max_draft", &options->max_draft, 16, PM_MAX_DRAFT, error));
    PM_TRY(pm_complete_count("threads", &options->threads, 1, PM_MAX_THREADS, error));
    PM_TRY(pm_check_range("default_opening_nats", options->default_opening_nats, 0,
                          PM_MAX_OPENING_NATS, error));
    PM_TRY(pm_check_range("reserved", options->reserved, 0, 0, error));
    return pm_backend_resolve(&options->backend, error);
}

static const pm_engine_ops *engine_for(pm_backend backend)
{
    return backend == PM_BACKEND_CUDA ? pm_cuda_kernels(NULL)->engine : pm_cpu_engine();
}

pm_status pm_sampler_size(const pm_sampler_options *options, size_t *size, pm_error *error)
{
    pm_sampler_options complete;
    PM_TRY(pm_check_given("size", size, error));
    PM_TRY(PM_READ_SIZED(pm_sampler_options, &complete, options, error));
    PM_TRY(complete_options(&complete, error));
    *size = engine_for(complete.backend)->size(&complete);
    return PM_OK;
}

static size_t bytes_for(const pm_sampler_options *options)
{
    return sizeof(pm_sampler) + (size_t)options->max_batch * sizeof(bool);
}

pm_status pm_sampler_create(const pm_config *config, const pm_sampler_options *options,
                            pm_sampler **sampler, pm_error *error)
{
    pm_sampler_options complete;
    const pm_profile *profile;
    PM_TRY(pm_check_given("sampler", sampler, error));
    *sampler = NULL;
    PM_TRY(PM_READ_SIZED(pm_sampler_options, &complete, options, error));
    PM_TRY(pm_config_marking_profile(config, complete.profile, &profile, error));
    PM_TRY(complete_options(&complete, error));
    PM_TRY(pm_backend_check(complete.backend, error));
    complete.profile = NULL; /* the caller's string need not outlive this call */

    pm_sampler *made = calloc(1, bytes_for(&complete));
    if (!made)
        return pm_fail_memory(error);
    pm_mark mark;
    pm_profile_copy_mark(profile, complete.default_opening_nats, &mark);
    made->options = complete;
    made->defaults = profile->sampling;
    made->opening_eighths = mark.opening_eighths;
    made->opening_is_set = pm_profile_sets_opening(profile) || mark.opening_eighths > 0;
    made->seed_picks_key = mark.settings.alpha > 0 && mark.settings.alpha < 1;

    const pm_engine_ops *ops = engine_for(complete.backend);
    const pm_status status = ops->create(&complete, &mark, &made->engine, error);
    OPENSSL_cleanse(&mark, sizeof mark);
    if (status != PM_OK) {
        free(made);
        return status;
    }
    *made->engine = (pm_engine){ops, NULL};
    *sampler = made;
    return PM_OK;
}

static pm_status choose_seed(const uint64_t *given, uint64_t *seed, pm_error *error)
{
    if (!given)
        return pm_random(seed, error);
    *seed = *given;
    return PM_OK;
}

static pm_status reseed(pm_sampler *sampler, pm_error *error)
{
    for (int32_t slot = 0; slot < sampler->options.max_batch; slot++) {
        uint64_t seed;
        if (!sampler->started[slot])
            continue;
        PM_TRY(choose_seed(NULL, &seed, error));
        pm_cpu_engine_set_seed(sampler->engine, slot, seed);
    }
    return PM_OK;
}

pm_status pm_sampler_clone(const pm_sampler *sampler, int keep_seeds, pm_sampler **clone,
                           pm_error *error)
{
    PM_TRY(pm_check_given("clone", clone, error));
    *clone = NULL;
    PM_TRY(pm_check_given("sampler", sampler, error));
    if (sampler->options.backend == PM_BACKEND_CUDA)
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "a CUDA sampler cannot be cloned; pm_sampler_fork copies a slot");

    pm_sampler *made = malloc(bytes_for(&sampler->options));
    if (!made)
        return pm_fail_memory(error);
    memcpy(made, sampler, bytes_for(&sampler->options));
    pm_status status = pm_cpu_engine_clone(sampler->engine, &made->engine, error);
    if (status != PM_OK) {
        free(made);
        return status;
    }
    status = keep_seeds ? PM_OK : reseed(made, error);
    if (status == PM_OK)
        *clone = made;
    else
        pm_sampler_destroy(made);
    return status;
}

void pm_sampler_destroy(pm_sampler *sampler)
{
    if (sampler)
        sampler->engine->ops->destroy(sampler->engine);
    free(sampler);
}

pm_backend pm_sampler_backend(const pm_sampler *sampler)
{
    return sampler->options.backend;
}

void pm_sampler_set_stream(pm_sampler *sampler, void *stream)
{
    sampler->engine->stream = stream;
}

static void warn_once(const pm_sampler *sampler, bool *warned, const char *message)
{
    if (!*warned && sampler->options.warn)
        sampler->options.warn(sampler->options.warn_user, message);
    *warned = true;
}

/* ---- Slots ---- */

static pm_status check_slot(const pm_sampler *sampler, int32_t slot, pm_error *error)
{
    PM_TRY(pm_check_given("sampler", sampler, error));
    if (slot < 0 || slot >= sampler->options.max_batch)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "there is no slot %d: max_batch is %d", slot,
                       sampler->options.max_batch);
    return PM_OK;
}

static pm_status check_started(const pm_sampler *sampler, int32_t slot, pm_error *error)
{
    PM_TRY(check_slot(sampler, slot, error));
    return sampler->started[slot] ? PM_OK
                                  : PM_FAIL(error, PM_ERR_STATE, "slot %d is not started", slot);
}

static pm_status check_tokens(const pm_sampler *sampler, const char *name, const int32_t *tokens,
                              size_t count, pm_error *error)
{
    const int32_t limit = sampler->options.num_valid_tokens;
    if (count > 0)
        PM_TRY(pm_check_given(name, tokens, error));
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || tokens[i] >= limit)
            return PM_FAIL(error, PM_ERR_TOKEN,
                           "%s[%zu] is %d, which is not in the vocabulary of %d tokens", name, i,
                           tokens[i], limit);
    return PM_OK;
}

static pm_status check_text(const pm_sampler *sampler, const char *name, const int32_t *tokens,
                            size_t count, pm_error *error)
{
    if (count > (size_t)sampler->options.max_length)
        return PM_FAIL(error, PM_ERR_LIMIT, "%s has %zu ids, but a slot is full at max_length %d",
                       name, count, sampler->options.max_length);
    return check_tokens(sampler, name, tokens, count, error);
}

/* Copies the caller's request, which may be NULL, and works out its parameters. */
static pm_status read_request(const pm_sampler *sampler, const pm_request *given,
                              pm_request *request, pm_request_params *params, pm_error *error)
{
    *request = (pm_request)PM_REQUEST_INIT;
    if (given)
        PM_TRY(PM_READ_SIZED(pm_request, request, given, error));
    *params = (pm_request_params){.sampling = pm_sampling_of(request, &sampler->defaults),
                                  .watermark = request->watermark != 0,
                                  .max_tokens = request->max_tokens};
    const char *fault = pm_sampling_fault(&params->sampling);
    if (fault)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%s", fault);
    PM_TRY(pm_complete_count("max_tokens", &params->max_tokens, PM_UNLIMITED, PM_UNLIMITED, error));

    const size_t stops = request->num_stop_tokens;
    if (stops > PM_MAX_STOP_TOKENS)
        return PM_FAIL(error, PM_ERR_LIMIT, "a request has %zu stop tokens, but the limit is %d",
                       stops, PM_MAX_STOP_TOKENS);
    PM_TRY(check_tokens(sampler, "stop_tokens", request->stop_tokens, stops, error));
    for (size_t i = 0; i < stops; i++)
        params->stop_tokens[params->num_stop_tokens++] = request->stop_tokens[i];
    return PM_OK;
}

static void warn_of_params(pm_sampler *sampler, const pm_request_params *params)
{
    if (!params->watermark)
        return;
    if (pm_is_greedy(&params->sampling))
        warn_once(sampler, &sampler->warned_of_greedy,
                  "a request is greedy (temperature below 1e-5, top_k 1 or top_p 0), so its text "
                  "is unmarked: the mark needs a choice between tokens");
    else if (!sampler->opening_is_set)
        warn_once(sampler, &sampler->warned_of_opening,
                  "the config does not set opening_nats, so the key decides how answers begin: it "
                  "can turn every yes-or-no answer the same way, and asking again repeats the "
                  "answer. Write `opening_nats: 5`; detection needs no change. `opening_nats: 0` "
                  "keeps the present tokens without this warning");
}

pm_status pm_sampler_start(pm_sampler *sampler, int32_t slot, const pm_request *request,
                           pm_error *error)
{
    pm_request read;
    pm_slot state = {.started = true};
    PM_TRY(check_slot(sampler, slot, error));
    PM_TRY(read_request(sampler, request, &read, &state.params, error));
    PM_TRY(check_text(sampler, "prompt", read.prompt, read.prompt_length, error));
    PM_TRY(choose_seed(read.seed, &state.seed, error));
    state.length = state.prompt_length = (int32_t)read.prompt_length;
    state.opening.eighths_left = sampler->opening_eighths;

    PM_TRY(sampler->engine->ops->start(sampler->engine, slot, &state, read.prompt, error));
    sampler->started[slot] = true;
    warn_of_params(sampler, &state.params);
    return PM_OK;
}

pm_status pm_sampler_update(pm_sampler *sampler, int32_t slot, const pm_request *request,
                            pm_error *error)
{
    pm_request read;
    pm_request_params params;
    PM_TRY(check_started(sampler, slot, error));
    PM_TRY(read_request(sampler, request, &read, &params, error));
    PM_TRY(sampler->engine->ops->update(sampler->engine, slot, &params, error));
    warn_of_params(sampler, &params);
    return PM_OK;
}

pm_status pm_sampler_append(pm_sampler *sampler, int32_t slot, const int32_t *tokens, size_t count,
                            pm_error *error)
{
    PM_TRY(check_started(sampler, slot, error));
    PM_TRY(check_text(sampler, "tokens", tokens, count, error));
    return sampler->engine->ops->append(sampler->engine, slot, tokens, (int32_t)count, error);
}

/* Reading a slot on a GPU would wait for it, so there an opening is taken to be still going. */
static bool is_past_opening(const pm_sampler *sampler, int32_t slot)
{
    pm_slot state;
    return sampler->opening_eighths == 0 ||
           (sampler->options.backend != PM_BACKEND_CUDA &&
            sampler->engine->ops->read(sampler->engine, slot, &state, NULL, 0, NULL) == PM_OK &&
            !pm_opening_left(&state.opening));
}

pm_status pm_sampler_fork(pm_sampler *sampler, int32_t source, int32_t target, const uint64_t *seed,
                          pm_error *error)
{
    uint64_t chosen;
    PM_TRY(check_started(sampler, source, error));
    PM_TRY(check_slot(sampler, target, error));
    if (source == target)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "slot %d cannot be forked into itself", source);
    PM_TRY(choose_seed(seed, &chosen, error));

    PM_TRY(sampler->engine->ops->fork(sampler->engine, source, target, chosen, error));
    sampler->started[target] = true;
    if (!sampler->seed_picks_key && is_past_opening(sampler, source))
        warn_once(sampler, &sampler->warned_of_forks,
                  "under one key, marked forks give the same answer until a context repeats. To "
                  "let them differ, set opening_nats and fork before the first token, or, with "
                  "prf: philox, use dual_key_gumbel with alpha between 0 and 1");
    return PM_OK;
}

pm_status pm_sampler_rollback(pm_sampler *sampler, int32_t slot, size_t count, pm_error *error)
{
    PM_TRY(check_started(sampler, slot, error));
    if (count > (size_t)sampler->options.max_length)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "cannot roll back %zu tokens: max_length is %d",
                       count, sampler->options.max_length);
    return sampler->engine->ops->rollback(sampler->engine, slot, (int32_t)count, error);
}

pm_status pm_sampler_release(pm_sampler *sampler, int32_t slot, pm_error *error)
{
    PM_TRY(check_slot(sampler, slot, error));
    PM_TRY(sampler->engine->ops->start(sampler->engine, slot, &(pm_slot){0}, NULL, error));
    sampler->started[slot] = false;
    return PM_OK;
}

pm_status pm_sampler_history(pm_sampler *sampler, int32_t slot, int32_t *tokens, size_t capacity,
                             size_t *length, pm_error *error)
{
    pm_slot state;
    PM_TRY(check_started(sampler, slot, error));
    PM_TRY(pm_check_given("length", length, error));
    if (capacity > 0)
        PM_TRY(pm_check_given("tokens", tokens, error));
    const int32_t most = (int32_t)PM_MIN(capacity, (size_t)sampler->options.max_length);
    PM_TRY(sampler->engine->ops->read(sampler->engine, slot, &state, tokens, most, error));
    *length = (size_t)pm_slot_position(&state);
    return PM_OK;
}

pm_status pm_sampler_counts(pm_sampler *sampler, int32_t slot, pm_counts *counts, pm_error *error)
{
    pm_slot state;
    PM_TRY(check_started(sampler, slot, error));
    PM_TRY(PM_CHECK_SIZED(pm_counts, counts, error));
    PM_TRY(sampler->engine->ops->read(sampler->engine, slot, &state, NULL, 0, error));
    const pm_counts found = {.prompt_length = state.prompt_length,
                             .length = pm_slot_position(&state),
                             .marked = state.counts[PM_MARKED],
                             .repeated = state.counts[PM_REPEATED],
                             .unmarked = state.counts[PM_UNMARKED],
                             .forced = state.counts[PM_FORCED],
                             .finished = pm_slot_finished(&state)};
    return PM_WRITE_SIZED(counts, &found);
}

/* ---- Generating ---- */

static pm_status check_rows(const pm_sampler *sampler, int32_t rows, pm_error *error)
{
    PM_TRY(pm_check_given("sampler", sampler, error));
    if (rows < 0 || rows > sampler->options.max_batch)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "a call has %d rows, but max_batch is %d", rows,
                       sampler->options.max_batch);
    return PM_OK;
}

static pm_status run_step(pm_sampler *sampler, pm_step_args *args, pm_error *error)
{
    PM_TRY(check_rows(sampler, args->rows, error));
    if (args->rows == 0)
        return PM_OK;
    const pm_sampler_options *options = &sampler->options;
    PM_TRY(pm_check_given("logits", args->logits, error));
    PM_TRY(pm_check_given("tokens", args->tokens, error));
    PM_TRY(pm_check_logit_type(args->logit_type, error));
    PM_TRY(pm_check_int_type("token_type", args->token_type, error));
    PM_TRY(pm_check_range("reserved", args->reserved, 0, 0, error));
    if (args->max_draft < 0 || args->max_draft > options->max_draft)
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "a draft is %d tokens wide, but the sampler's max_draft is %d",
                       args->max_draft, options->max_draft);
    if (args->max_draft > 0) {
        PM_TRY(pm_check_given("drafts", args->drafts, error));
        PM_TRY(pm_check_given("counts", args->counts, error));
    }
    PM_TRY(
        pm_complete_stride("position_stride", &args->position_stride, options->vocab_size, error));
    if (args->row_stride == 0)
        args->row_stride = (args->max_draft + 1) * args->position_stride;
    PM_TRY(pm_complete_stride("row_stride", &args->row_stride, options->vocab_size, error));
    return sampler->engine->ops->step(sampler->engine, args, error);
}

pm_status pm_sampler_next(pm_sampler *sampler, int32_t slot, const float *logits, int32_t *token,
                          pm_error *error)
{
    PM_TRY(check_started(sampler, slot, error));
    if (sampler->options.backend == PM_BACKEND_CUDA)
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "pm_sampler_next works on host memory; with CUDA use pm_sampler_step");
    pm_step_args args = {.rows = 1, .slots = &slot, .logits = logits};
    args.tokens = token;
    return run_step(sampler, &args, error);
}

pm_status pm_sampler_step(pm_sampler *sampler, const pm_step_args *args, pm_error *error)
{
    pm_step_args call;
    PM_TRY(PM_READ_SIZED(pm_step_args, &call, args, error));
    if (call.max_draft != 0)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "a step takes no drafts; use pm_sampler_verify");
    return run_step(sampler, &call, error);
}

pm_status pm_sampler_verify(pm_sampler *sampler, const pm_step_args *args, pm_error *error)
{
    pm_step_args call;
    PM_TRY(PM_READ_SIZED(pm_step_args, &call, args, error));
    return run_step(sampler, &call, error);
}

pm_status pm_sampler_draft(pm_sampler *sampler, const pm_draft_args *args, pm_error *error)
{
    pm_draft_args call;
    PM_TRY(PM_READ_SIZED(pm_draft_args, &call, args, error));
    PM_TRY(check_rows(sampler, call.rows, error));
    if (call.rows == 0)
        return PM_OK;
    PM_TRY(pm_check_draft(&call, error));
    call.backend = sampler->options.backend;
    call.num_requests = sampler->options.max_batch;
    call.history = (pm_history){0};
    return sampler->engine->ops->draft(sampler->engine, &call, error);
}

pm_status pm_sampler_check(pm_sampler *sampler, pm_error *error)
{
    PM_TRY(pm_check_given("sampler", sampler, error));
    return sampler->engine->ops->check(sampler->engine, error);
}
