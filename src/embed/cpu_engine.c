/* The sampler's work on the CPU. Rows touch only their own slots, so threads need no locks. */
#include "base/error.h"
#include "embed/arguments.h"
#include "embed/cpu_slot.h"
#include "embed/draft.h"
#include "embed/engine.h"
#include "embed/pool.h"
#include "embed/random.h"
#include "sampling/dispatch.h"

#include <openssl/crypto.h>
#include <stdlib.h>

/* It heads the one block that holds everything. */
typedef struct cpu_engine {
    pm_engine base;
    pm_sampler_options options;
    pm_mark mark;
    pm_pool *pool;
    pm_cpu_slot *slots;
    pm_row_status *statuses; /* of the call in progress */
    bool *claimed;           /* by a row of the call in progress */
    char *workspaces;        /* one a thread */
    size_t workspace_size;
} cpu_engine;

static cpu_engine *as_cpu(pm_engine *engine)
{
    return (cpu_engine *)engine;
}

static void lay_out(cpu_engine *engine, pm_arena *arena)
{
    const pm_sampler_options *options = &engine->options;
    const size_t slots = (size_t)options->max_batch;
    engine->workspace_size = pm_draw_row_workspace(options->num_valid_tokens);
    engine->workspaces = pm_arena_take(arena, (size_t)options->threads, engine->workspace_size);
    engine->statuses = pm_arena_take(arena, slots, sizeof *engine->statuses);
    engine->claimed = pm_arena_take(arena, slots, sizeof *engine->claimed);
    engine->slots = pm_arena_take(arena, slots, sizeof *engine->slots);
    pm_cpu_slot measured;
    for (size_t i = 0; i < slots; i++)
        pm_cpu_slot_lay_out(engine->slots ? &engine->slots[i] : &measured, arena,
                            options->max_length);
}

static size_t size(const pm_sampler_options *options)
{
    pm_arena arena = {NULL, sizeof(cpu_engine)};
    lay_out(&(cpu_engine){.options = *options}, &arena);
    return pm_arena_size(&arena);
}

static void destroy(pm_engine *base)
{
    cpu_engine *engine = as_cpu(base);
    pm_pool_destroy(engine->pool);
    OPENSSL_cleanse(&engine->mark, sizeof engine->mark);
    free(engine);
}

static pm_status create(const pm_sampler_options *options, const pm_mark *mark, pm_engine **out,
                        pm_error *error)
{
    uint64_t salt;
    PM_TRY(pm_random(&salt, error));
    const size_t bytes = size(options);
    cpu_engine *engine = calloc(1, bytes);
    if (!engine)
        return PM_FAIL(error, PM_ERR_MEMORY,
                       "cannot reserve %zu bytes for max_batch %d and max_length %d", bytes,
                       options->max_batch, options->max_length);
    engine->options = *options;
    engine->mark = *mark;
    lay_out(engine, &(pm_arena){(char *)engine, sizeof *engine});
    for (int32_t i = 0; i < options->max_batch; i++)
        pm_cpu_slot_init(&engine->slots[i], &engine->mark, salt);

    const pm_status status = pm_pool_create(options->threads, &engine->pool, error);
    if (status == PM_OK)
        *out = &engine->base;
    else
        destroy(&engine->base);
    return status;
}

pm_status pm_cpu_engine_clone(const pm_engine *base, pm_engine **clone, pm_error *error)
{
    const cpu_engine *engine = (const cpu_engine *)base;
    PM_TRY(create(&engine->options, &engine->mark, clone, error));
    **clone = *base;
    for (int32_t i = 0; i < engine->options.max_batch; i++)
        pm_cpu_slot_copy(&as_cpu(*clone)->slots[i], &engine->slots[i]);
    return PM_OK;
}

/* ---- One slot ---- */

static pm_status start(pm_engine *engine, int32_t slot, const pm_slot *state, const int32_t *prompt,
                       pm_error *error)
{
    (void)error;
    pm_cpu_slot_start(&as_cpu(engine)->slots[slot], state, prompt);
    return PM_OK;
}

static pm_status update(pm_engine *engine, int32_t slot, const pm_request_params *params,
                        pm_error *error)
{
    (void)error;
    as_cpu(engine)->slots[slot].slot.params = *params;
    return PM_OK;
}

static pm_status append(pm_engine *engine, int32_t slot, const int32_t *tokens, int32_t count,
                        pm_error *error)
{
    pm_cpu_slot *cpu_slot = &as_cpu(engine)->slots[slot];
    const int32_t room = as_cpu(engine)->options.max_length - cpu_slot->slot.length;
    if (count > room)
        return PM_FAIL(error, PM_ERR_LIMIT,
                       "slot %d is too full for %d more tokens: max_length leaves room for %d",
                       slot, count, room);
    for (int32_t i = 0; i < count; i++)
        pm_cpu_slot_append(cpu_slot, tokens[i]);
    return PM_OK;
}

static pm_status fork_slot(pm_engine *engine, int32_t source, int32_t target, uint64_t seed,
                           pm_error *error)
{
    (void)error;
    pm_cpu_slot *from = &as_cpu(engine)->slots[source], *to = &as_cpu(engine)->slots[target];
    pm_cpu_slot_copy(to, from);
    to->slot.seed = seed;
    return PM_OK;
}

static pm_status rollback(pm_engine *engine, int32_t slot, int32_t count, pm_error *error)
{
    pm_cpu_slot *cpu_slot = &as_cpu(engine)->slots[slot];
    if (count > pm_slot_position(&cpu_slot->slot))
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "cannot roll back %d tokens: slot %d has %d after its prompt", count, slot,
                       pm_slot_position(&cpu_slot->slot));
    pm_cpu_slot_pop(cpu_slot, count);
    return PM_OK;
}

static pm_status read_slot(pm_engine *engine, int32_t slot, pm_slot *state, int32_t *output,
                           int32_t capacity, pm_error *error)
{
    (void)error;
    const pm_cpu_slot *cpu_slot = &as_cpu(engine)->slots[slot];
    *state = cpu_slot->slot;
    const int32_t count = PM_MIN(capacity, pm_slot_position(state));
    if (count > 0)
        memcpy(output, cpu_slot->arrays.tokens + state->prompt_length,
               (size_t)count * sizeof *output);
    return PM_OK;
}

/* ---- Batches ---- */

typedef struct batch {
    cpu_engine *engine;
    const int32_t *slots;
    const void *args;
} batch;

/* The slot that a row names, or NULL if it names none that is its alone. */
static pm_cpu_slot *slot_of(const batch *call, int32_t row)
{
    if (call->engine->statuses[row] != PM_ROW_OK)
        return NULL;
    return &call->engine->slots[call->slots ? call->slots[row] : row];
}

/* Gives each slot to the first row that names it, and then runs `job` on every row. */
static pm_status run_batch(batch *call, int32_t rows, pm_row_job job, pm_outcome outcome)
{
    cpu_engine *engine = call->engine;
    for (int32_t row = 0, slot; row < rows; row++) {
        pm_row_status *status = &engine->statuses[row];
        *status = pm_row_request(call->slots, engine->options.max_batch, row, &slot);
        if (*status == PM_ROW_OK && engine->claimed[slot])
            *status = PM_ROW_DUPLICATE_SLOT;
        if (*status == PM_ROW_OK)
            engine->claimed[slot] = true;
    }
    for (int32_t row = 0; row < rows; row++)
        if (slot_of(call, row))
            engine->claimed[slot_of(call, row) - engine->slots] = false;

    pm_pool_run(engine->pool, rows, job, call);
    for (int32_t row = 0; row < rows; row++)
        pm_outcome_add(&outcome, row, engine->statuses[row]);
    return outcome.status;
}

/* Verifying is plain stepping that goes on while the drafts were right, so it cannot differ. */
static pm_row_status advance(const batch *call, int32_t row, pm_cpu_slot *cpu_slot, void *workspace,
                             int32_t *count)
{
    const pm_step_args *args = call->args;
    const pm_sampler_options *options = &call->engine->options;
    int32_t num_drafts;
    pm_row_status status = pm_slot_status(&cpu_slot->slot, options->max_length);
    if (status == PM_ROW_OK)
        status = pm_row_drafts(args, row, options->num_valid_tokens, &num_drafts);
    if (status != PM_ROW_OK)
        return status;

    for (int32_t offset = 0;; offset++) {
        const int32_t out = row * (args->max_draft + 1) + offset;
        pm_plan plan = {.logits = pm_step_logits(args, row, offset),
                        .logit_type = args->logit_type,
                        .vocab_size = options->num_valid_tokens,
                        .sampling = cpu_slot->slot.params.sampling,
                        .transcript = pm_slot_transcript(&cpu_slot->slot, cpu_slot->arrays.tokens),
                        .wants_probability = args->probabilities,
                        .max_eighths = pm_opening_left(&cpu_slot->slot.opening)};
        const pm_token_kind kind = pm_cpu_slot_next_step(cpu_slot, &plan.stream);
        pm_drawn drawn;
        status = pm_draw_row(options->backend, &plan, workspace, &drawn);
        if (status != PM_ROW_OK) {
            pm_cpu_slot_pop(cpu_slot, offset);
            pm_opening_forget(&cpu_slot->slot.opening, cpu_slot->arrays.opening);
            return status;
        }
        pm_cpu_slot_push_drawn(cpu_slot, &drawn, kind);
        pm_int_put(args->tokens, args->token_type, out, drawn.token);
        if (args->probabilities)
            args->probabilities[out] = drawn.probability;

        if (offset == num_drafts ||
            pm_slot_status(&cpu_slot->slot, options->max_length) != PM_ROW_OK ||
            drawn.token !=
                pm_int_at(args->drafts, args->token_type, row * args->max_draft + offset)) {
            *count = offset + 1;
            return PM_ROW_OK;
        }
    }
}

static void step_row(void *context, int32_t thread, int32_t row)
{
    const batch *call = context;
    const pm_step_args *args = call->args;
    cpu_engine *engine = call->engine;
    pm_cpu_slot *cpu_slot = slot_of(call, row);
    int32_t count = 0;
    if (cpu_slot)
        engine->statuses[row] = advance(
            call, row, cpu_slot, engine->workspaces + thread * engine->workspace_size, &count);

    const int32_t positions = args->max_draft + 1;
    for (int32_t out = row * positions + count; out < (row + 1) * positions; out++) {
        pm_int_put(args->tokens, args->token_type, out, 0);
        if (args->probabilities)
            args->probabilities[out] = 0.0f;
    }
    if (args->counts)
        args->counts[row] = count;
    if (args->finished)
        args->finished[row] =
            cpu_slot && cpu_slot->slot.started && pm_slot_finished(&cpu_slot->slot);
}

static pm_status step(pm_engine *engine, const pm_step_args *args, pm_error *error)
{
    batch call = {as_cpu(engine), args->slots, args};
    return run_batch(&call, args->rows, step_row,
                     (pm_outcome){.statuses = args->statuses, .error = error});
}

static void draft_row(void *context, int32_t thread, int32_t row)
{
    (void)thread;
    const batch *call = context;
    const pm_draft_args *args = call->args;
    const int32_t max_length = call->engine->options.max_length;
    pm_cpu_slot *cpu_slot = slot_of(call, row);
    if (cpu_slot && !cpu_slot->slot.started)
        call->engine->statuses[row] = PM_ROW_NOT_STARTED;
    if (!cpu_slot || pm_slot_status(&cpu_slot->slot, max_length) != PM_ROW_OK) {
        pm_draft_write_inactive(args, row);
        return;
    }
    const pm_transcript transcript = pm_slot_transcript(&cpu_slot->slot, cpu_slot->arrays.tokens);
    const int32_t cap = pm_draft_cap(args, row, pm_slot_remaining(&cpu_slot->slot, max_length));
    const int32_t match = cap > 0 ? pm_cpu_slot_find_match(cpu_slot, args->max_ngram) : PM_NO_MATCH;
    pm_draft_write(args, row, &transcript, match, cap);
}

static pm_status draft(pm_engine *engine, const pm_draft_args *args, pm_error *error)
{
    batch call = {as_cpu(engine), args->requests, args};
    const pm_status status = run_batch(&call, args->rows, draft_row,
                                       (pm_outcome){.statuses = args->statuses, .error = error});
    pm_draft_finish(args);
    return status;
}

static pm_status check(pm_engine *engine, pm_error *error)
{
    (void)engine;
    (void)error;
    return PM_OK;
}

const pm_engine_ops *pm_cpu_engine(void)
{
    static const pm_engine_ops ops = {
        .size = size,
        .create = create,
        .destroy = destroy,
        .start = start,
        .update = update,
        .append = append,
        .fork = fork_slot,
        .rollback = rollback,
        .read = read_slot,
        .step = step,
        .draft = draft,
        .check = check,
    };
    return &ops;
}

void pm_cpu_engine_set_seed(pm_engine *engine, int32_t slot, uint64_t seed)
{
    as_cpu(engine)->slots[slot].slot.seed = seed;
}
