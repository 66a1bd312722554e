/*
 * A sampler on the device. Even a prompt travels as the arguments of a kernel: a copy from the
 * caller's memory would either wait for the stream or be read after the call had returned.
 */
#include "kernels/batch.cuh"
#include "kernels/calls.h"

#include <stdlib.h>

namespace
{

/* ---- Kernels that edit one slot ---- */

constexpr int32_t PARCEL_TOKENS = 896; /* with the rest, under the 4 KiB that arguments may take */
constexpr int EDIT_THREADS = 128;
static_assert(PARCEL_TOKENS >= PM_MAX_OPENING, "an opening ends within an append's first parcel");

/* One part of a prompt, or of the tokens to append. */
struct Parcel {
    Slots slots;
    int32_t slot;
    int32_t offset, count, total;
    pm_slot state; /* only for a start */
    int32_t tokens[PARCEL_TOKENS];
};

__global__ void start_slot(const __grid_constant__ Parcel parcel)
{
    int32_t *tokens = slot_tokens(parcel.slots, parcel.slot) + parcel.offset;
    for (int32_t i = threadIdx.x; i < parcel.count; i += blockDim.x)
        tokens[i] = parcel.tokens[i];
    if (threadIdx.x == 0) {
        parcel.slots.states[parcel.slot] = parcel.state;
        parcel.slots.tally_states[parcel.slot] = {};
        pm_opening_forget(&parcel.state.opening, slot_arrays(parcel.slots, parcel.slot).opening);
    }
}

/* The slot grows only with the last parcel, so that every parcel finds the same room. */
__global__ void append_tokens(const __grid_constant__ Parcel parcel)
{
    const Slots &slots = parcel.slots;
    pm_slot *state = &slots.states[parcel.slot];
    if (parcel.total > slots.max_length - state->length) {
        report_fault(slots, 0, parcel.slot, FAULT_APPEND);
        return;
    }
    const pm_slot_arrays arrays = slot_arrays(slots, parcel.slot);
    const int32_t first = state->length + parcel.offset;
    for (int32_t i = threadIdx.x; i < parcel.count; i += blockDim.x) {
        arrays.tokens[first + i] = parcel.tokens[i];
        arrays.kinds[first + i] = PM_FORCED;
    }
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    for (int32_t i = 0; i < parcel.count && pm_opening_left(&state->opening); i++)
        pm_opening_push(&state->opening, arrays.opening, parcel.tokens[i]);
    if (parcel.offset + parcel.count == parcel.total) {
        state->length += parcel.total;
        state->counts[PM_FORCED] += parcel.total;
        state->stopped = false;
    }
}

struct Update {
    pm_slot *state;
    pm_request_params params;
};

__global__ void update_slot(const __grid_constant__ Update update)
{
    update.state->params = update.params;
}

struct Fork {
    Slots slots;
    int32_t source, target;
    uint64_t seed;
};

__global__ void fork_slot(const __grid_constant__ Fork fork)
{
    const Slots &slots = fork.slots;
    const pm_slot &source = slots.states[fork.source];
    const pm_slot_arrays from = slot_arrays(slots, fork.source),
                         to = slot_arrays(slots, fork.target);
    const int32_t self = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
    for (int32_t i = self, length = source.length; i < length; i += threads) {
        to.tokens[i] = from.tokens[i];
        to.kinds[i] = from.kinds[i];
    }
    for (int32_t i = self; i < PM_MAX_OPENING; i += threads)
        to.opening[i] = from.opening[i];
    if (self == 0) {
        slots.states[fork.target] = source;
        slots.states[fork.target].seed = fork.seed;
        slots.tally_states[fork.target] = {};
    }
}

struct Rollback {
    Slots slots;
    int32_t slot, count;
};

__global__ void roll_back_slot(const __grid_constant__ Rollback rollback)
{
    const Slots &slots = rollback.slots;
    pm_slot *state = &slots.states[rollback.slot];
    if (rollback.count > pm_slot_position(state)) {
        report_fault(slots, 0, rollback.slot, FAULT_ROLLBACK);
        return;
    }
    const pm_slot_arrays arrays = slot_arrays(slots, rollback.slot);
    for (int32_t i = 0; i < rollback.count; i++)
        pm_slot_pop(state, &arrays);
    cut_tally(slots.tallies, rollback.slot, &slots.tally_states[rollback.slot], arrays.tokens,
              state->length);
}

__global__ void clear_fault(Fault *fault)
{
    *fault = NO_FAULT;
}

/* ---- The engine ---- */

struct Engine : pm_engine {
    int device;
    void *memory;
    pm_mark mark;
    Slots slots;
    Draws draws;
    size_t plan_count;
    uint32_t *takes;
};

/* Makes the engine's GPU the current one until the end of the scope. */
class OnDevice
{
  public:
    explicit OnDevice(pm_engine *base) : engine(static_cast<Engine *>(base))
    {
        switched = cudaGetDevice(&previous) == cudaSuccess && previous != engine->device &&
                   cudaSetDevice(engine->device) == cudaSuccess;
    }
    ~OnDevice()
    {
        if (switched)
            cudaSetDevice(previous);
    }
    Engine *operator->() const
    {
        return engine;
    }

  private:
    Engine *engine;
    int previous = 0;
    bool switched;
};

void lay_out(Engine *engine, pm_arena *arena, const pm_sampler_options *options)
{
    const size_t slots = options->max_batch;
    engine->slots.count = options->max_batch;
    engine->slots.max_length = options->max_length;
    engine->slots.states = take<pm_slot>(arena, slots);
    engine->slots.tokens = take<int32_t>(arena, slots * options->max_length);
    engine->slots.kinds = take<uint8_t>(arena, slots * options->max_length);
    engine->slots.openings = take<pm_opening_step>(arena, slots * PM_MAX_OPENING);
    engine->slots.tally_states = take<TallyState>(arena, slots);
    engine->slots.tallies =
        take_tallies(arena, slots, options->num_valid_tokens, options->max_length, SPARE_ENTRIES);
    engine->slots.fault = take<Fault>(arena, 1);
    engine->takes = take<uint32_t>(arena, slots);
    engine->plan_count = slots * (options->max_draft + 1);
    engine->draws = take_draws(arena, engine->plan_count, options->num_valid_tokens);
}

size_t engine_size(const pm_sampler_options *options)
{
    Engine engine;
    pm_arena arena = {nullptr, 0};
    lay_out(&engine, &arena, options);
    return pm_arena_size(&arena);
}

void engine_destroy(pm_engine *base)
{
    {
        const OnDevice engine(base);
        /* A step that failed between its launches has left keyed streams in its plans. */
        if (engine->memory && cudaDeviceSynchronize() == cudaSuccess)
            cudaMemset(engine->draws.plans, 0, engine->plan_count * sizeof(Plan));
        cudaFree(engine->memory);
    }
    explicit_bzero(base, sizeof(Engine));
    free(base);
}

pm_status reserve(Engine *engine, const pm_sampler_options *options, pm_error *error)
{
    const size_t size = engine_size(options);
    char action[128];
    snprintf(action, sizeof action, "reserve %zu MiB for %d slots of %d tokens", (size >> 20) + 1,
             options->max_batch, options->max_length);
    PM_TRY(pm_cuda_status(cudaGetDevice(&engine->device), "find the current GPU", error));
    PM_TRY(pm_cuda_status(cudaMalloc(&engine->memory, size), action, error));
    pm_arena arena = {static_cast<char *>(engine->memory), 0};
    lay_out(engine, &arena, options);

    /* The wait orders this before any stream that the caller may choose. */
    const Slots &slots = engine->slots;
    PM_TRY(pm_cuda_status(cudaMemset(slots.states, 0, slots.count * sizeof(pm_slot)),
                          "clear the slots", error));
    const size_t opening_size = PM_MAX_OPENING * sizeof(pm_opening_step); /* forks copy it all */
    PM_TRY(pm_cuda_status(cudaMemset(slots.openings, 0, slots.count * opening_size),
                          "clear the slots", error));
    PM_TRY(launch(clear_fault, {1, 1}, slots.fault, nullptr, error));
    return pm_cuda_status(cudaStreamSynchronize(nullptr), "clear the slots", error);
}

pm_status engine_create(const pm_sampler_options *options, const pm_mark *mark, pm_engine **created,
                        pm_error *error)
{
    Engine *engine = static_cast<Engine *>(calloc(1, sizeof(Engine)));
    if (!engine)
        return pm_fail_memory(error);
    engine->mark = *mark;
    const pm_status status = reserve(engine, options, error);
    if (status == PM_OK)
        *created = engine;
    else
        engine_destroy(engine);
    return status;
}

/* Launches `kernel` at least once, and as often as it takes to carry `parcel->total` tokens. */
pm_status send(void (*kernel)(Parcel), Parcel *parcel, const int32_t *tokens, void *stream,
               pm_error *error)
{
    do {
        parcel->count = PM_MIN(parcel->total - parcel->offset, PARCEL_TOKENS);
        if (parcel->count > 0)
            memcpy(parcel->tokens, tokens + parcel->offset, parcel->count * sizeof *tokens);
        PM_TRY(launch(kernel, {1, EDIT_THREADS}, *parcel, stream, error));
        parcel->offset += parcel->count;
    } while (parcel->offset < parcel->total);
    return PM_OK;
}

pm_status engine_start(pm_engine *base, int32_t slot, const pm_slot *state, const int32_t *prompt,
                       pm_error *error)
{
    const OnDevice engine(base);
    Parcel parcel = {engine->slots, slot, 0, 0, state->prompt_length, *state, {}};
    return send(start_slot, &parcel, prompt, engine->stream, error);
}

pm_status engine_append(pm_engine *base, int32_t slot, const int32_t *tokens, int32_t count,
                        pm_error *error)
{
    const OnDevice engine(base);
    Parcel parcel = {engine->slots, slot, 0, 0, count, {}, {}};
    return count > 0 ? send(append_tokens, &parcel, tokens, engine->stream, error) : PM_OK;
}

pm_status engine_update(pm_engine *base, int32_t slot, const pm_request_params *params,
                        pm_error *error)
{
    const OnDevice engine(base);
    const Update update = {&engine->slots.states[slot], *params};
    return launch(update_slot, {1, 1}, update, engine->stream, error);
}

pm_status engine_fork(pm_engine *base, int32_t source, int32_t target, uint64_t seed,
                      pm_error *error)
{
    const OnDevice engine(base);
    const int32_t blocks = divide_up(engine->slots.max_length, 8 * EDIT_THREADS);
    const Fork fork = {engine->slots, source, target, seed};
    return launch(fork_slot, {PM_MIN(blocks, MANY_BLOCKS), EDIT_THREADS}, fork, engine->stream,
                  error);
}

pm_status engine_rollback(pm_engine *base, int32_t slot, int32_t count, pm_error *error)
{
    const OnDevice engine(base);
    const Rollback rollback = {engine->slots, slot, count};
    return launch(roll_back_slot, {1, 1}, rollback, engine->stream, error);
}

pm_status copy_to_host(const OnDevice &engine, void *to, const void *from, size_t size,
                       pm_error *error)
{
    const cudaStream_t stream = static_cast<cudaStream_t>(engine->stream);
    PM_TRY(pm_cuda_status(cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToHost, stream),
                          "read from the GPU", error));
    return pm_cuda_status(cudaStreamSynchronize(stream), "finish the stream's work", error);
}

pm_status engine_read(pm_engine *base, int32_t slot, pm_slot *state, int32_t *output,
                      int32_t capacity, pm_error *error)
{
    const OnDevice engine(base);
    PM_TRY(copy_to_host(engine, state, &engine->slots.states[slot], sizeof *state, error));
    const int32_t count = PM_MIN(capacity, pm_slot_position(state));
    const int32_t *first = slot_tokens(engine->slots, slot) + state->prompt_length;
    return count > 0 ? copy_to_host(engine, output, first, count * sizeof *first, error) : PM_OK;
}

pm_status engine_step(pm_engine *base, const pm_step_args *args, pm_error *error)
{
    const OnDevice engine(base);
    const Batch batch = {*args, engine->draws, engine->slots};
    return pm_cuda_step(&batch, &engine->mark, engine->stream, error);
}

pm_status engine_draft(pm_engine *base, const pm_draft_args *args, pm_error *error)
{
    const OnDevice engine(base);
    return pm_cuda_draft_rows(args, &engine->slots, engine->takes, engine->stream, error);
}

pm_status explain_fault(Fault fault, int32_t max_length, pm_error *error)
{
    const int row = (int)(fault >> 40), slot = (int)(uint32_t)(fault >> 8), cause = fault & 0xFF;
    switch (cause) {
    case FAULT_APPEND:
        return PM_FAIL(error, PM_ERR_LIMIT,
                       "an append to slot %d would have passed max_length, which is %d", slot,
                       max_length);
    case FAULT_ROLLBACK:
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "a rollback of slot %d asked for more tokens than follow its prompt", slot);
    default:
        return PM_FAIL(error, PM_ERR_ROW, "row %d (slot %d): %s", row, slot,
                       pm_row_status_string(cause));
    }
}

pm_status engine_check(pm_engine *base, pm_error *error)
{
    const OnDevice engine(base);
    Fault fault;
    PM_TRY(copy_to_host(engine, &fault, engine->slots.fault, sizeof fault, error));
    if (fault == NO_FAULT)
        return PM_OK;
    PM_TRY(launch(clear_fault, {1, 1}, engine->slots.fault, engine->stream, error));
    return explain_fault(fault, engine->slots.max_length, error);
}

} // namespace

const pm_engine_ops pm_cuda_engine = {
    engine_size, engine_create,   engine_destroy, engine_start, engine_update, engine_append,
    engine_fork, engine_rollback, engine_read,    engine_step,  engine_draft,  engine_check,
};
