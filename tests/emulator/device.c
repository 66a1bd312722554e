/* The scheduler: blocks, threads, barriers and warp operations. */
#include "device.h"
#include "fiber.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * To ThreadSanitizer a fiber's past is ordered before its future. So successive blocks run on
 * different multiprocessors, each with its own fibers, and a race between them shows.
 */
#ifdef EMULATOR_TSAN
enum { MULTIPROCESSORS = 2 };
#else
enum { MULTIPROCESSORS = 1 };
#endif

typedef struct gpu_thread {
    fiber fiber;
    const char *file; /* where it waits; NULL once it has returned */
    int line;
} gpu_thread;

/* Two rounds are kept, since one thread may enter the next before another has left the last. */
typedef struct meeting {
    unsigned arrived, round;
    uint64_t values[2][DEVICE_WARP];
} meeting;

typedef struct multiprocessor {
    gpu_thread threads[DEVICE_MAX_THREADS];
    unsigned created;
    meeting barrier, warps[DEVICE_MAX_THREADS / DEVICE_WARP];
    void *shared;
    char started, finished; /* channels for ThreadSanitizer */
} multiprocessor;

emulator_index threadIdx, blockIdx, blockDim, gridDim;
unsigned char (*emulator_shared)[];

static multiprocessor multiprocessors[MULTIPROCESSORS], *current;
static const emulator_launch *running;
static fiber host;
static char launched;
static unsigned ready[DEVICE_MAX_THREADS], ready_count;
static uint64_t random_state;

static unsigned random_below(unsigned limit)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)((random_state >> 32) * limit >> 32);
}

/* Gives the processor to a ready thread, or to the host when there is none. */
static void yield(fiber *from)
{
    fiber *to = &host;
    if (ready_count > 0) {
        const unsigned pick = random_below(ready_count);
        threadIdx.x = ready[pick];
        ready[pick] = ready[--ready_count];
        to = &current->threads[threadIdx.x].fiber;
    }
    if (to != from)
        fiber_switch(from, to);
}

static _Noreturn void report_deadlock(void)
{
    fprintf(stderr, "emulator: deadlock or divergent barrier in block (%u, %u)\n", blockIdx.x,
            blockIdx.y);
    for (unsigned i = 0; i < blockDim.x; i++) {
        const gpu_thread *thread = &current->threads[i];
        if (i > 0 && thread->file == thread[-1].file && thread->line == thread[-1].line)
            continue;
        if (thread->file)
            fprintf(stderr, "  from thread %u: at %s:%d\n", i, thread->file, thread->line);
        else
            fprintf(stderr, "  from thread %u: returned\n", i);
    }
    abort();
}

/* Waits until the `count` threads from `first` have all come to this line. */
static void meet(meeting *place, unsigned first, unsigned count, const char *file, int line)
{
    gpu_thread *self = &current->threads[threadIdx.x];
    self->file = file;
    self->line = line;
    if (++place->arrived == count) {
        place->arrived = 0;
        place->round ^= 1;
        for (unsigned i = first; i < first + count; i++) {
            if (current->threads[i].line != line)
                report_deadlock();
            ready[ready_count++] = i;
        }
    }
    yield(&self->fiber);
}

bool emulator_barrier(bool vote, const char *file, int line)
{
    meeting *barrier = &current->barrier;
    uint64_t *votes = barrier->values[barrier->round];
    *votes = (barrier->arrived > 0 && *votes) || vote;
    fiber_release(votes);
    meet(barrier, 0, blockDim.x, file, line);
    fiber_acquire(votes);
    return *votes;
}

const uint64_t *emulator_exchange(uint64_t value, const char *file, int line)
{
    const unsigned lane = threadIdx.x % DEVICE_WARP;
    meeting *warp = &current->warps[threadIdx.x / DEVICE_WARP];
    uint64_t *values = warp->values[warp->round];
    values[lane] = value;
    meet(warp, threadIdx.x - lane, DEVICE_WARP, file, line);
    return values;
}

/* Shared memory starts as junk: bytes that read as a NaN, a huge number or a small one. */
static void soil_shared_memory(void)
{
    static const unsigned char junk[] = {0xFF, 0x7F, 0x01, 0xA5};
    memset(current->shared, junk[random_below(sizeof junk)], running->shared_size);
}

static void thread_main(void)
{
    gpu_thread *self = &current->threads[threadIdx.x];
    for (;;) {
        fiber_acquire(&launched);
        fiber_acquire(&current->started);
        if (!emulator_shared) {
            /* The first thread of a block does this, as the host would order all the blocks. */
            fiber_acquire(&current->finished);
            emulator_shared = current->shared;
            soil_shared_memory();
            fiber_release(&current->started);
        }
        running->call(running);
        self->file = NULL;
        self->line = 0;
        fiber_release(&current->finished);
        yield(&self->fiber);
    }
}

static void run_block(void)
{
    emulator_shared = NULL;
    for (ready_count = 0; ready_count < blockDim.x; ready_count++)
        ready[ready_count] = ready_count;
    yield(&host);
    for (unsigned i = 0; i < blockDim.x; i++) {
        if (current->threads[i].file)
            report_deadlock();
    }
}

static uint64_t bytes_loaded(void)
{
    return __atomic_load_n(&emulator_bytes_loaded, __ATOMIC_RELAXED);
}

static void seed_once(void)
{
    static bool seeded;
    const char *seed = seeded ? NULL : getenv("EMULATOR_SEED");
    if (seed)
        random_state = strtoull(seed, NULL, 0);
    seeded = true;
}

void device_run(const emulator_launch *launch)
{
    seed_once();
    running = launch;
    gridDim = launch->grid;
    blockDim = launch->block;
    fiber_adopt(&host);
    for (multiprocessor *each = multiprocessors; each < multiprocessors + MULTIPROCESSORS; each++) {
        while (each->created < blockDim.x)
            fiber_create(&each->threads[each->created++].fiber, thread_main);
        /* Exactly as large as asked, so that AddressSanitizer guards its end. */
        if (posix_memalign(&each->shared, 16, launch->shared_size) != 0)
            abort();
    }
    fiber_release(&launched);

    /* A prime above any grid's size makes the stride visit every block once. */
    const uint64_t blocks = (uint64_t)gridDim.x * gridDim.y;
    const uint64_t stride = (random_below(2) ? 4294967291u : 4294967279u) % blocks;
    const uint64_t first = random_below((unsigned)blocks);
    for (uint64_t i = 0; i < blocks; i++) {
        const uint64_t block = (first + i * stride) % blocks;
        blockIdx.x = (unsigned)(block % gridDim.x);
        blockIdx.y = (unsigned)(block / gridDim.x);
        current = &multiprocessors[i % MULTIPROCESSORS];
        const uint64_t before = bytes_loaded();
        run_block();
        if (bytes_loaded() - before > emulator_most_bytes_in_a_block)
            emulator_most_bytes_in_a_block = bytes_loaded() - before;
    }

    for (multiprocessor *each = multiprocessors; each < multiprocessors + MULTIPROCESSORS; each++) {
        fiber_acquire(&each->finished);
        free(each->shared);
    }
}
