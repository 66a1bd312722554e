#include "trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool expect(trial *t, bool condition, const char *format, ...)
{
    if (condition || t->failure[0])
        return condition;
    const int used = snprintf(t->failure, sizeof t->failure, "case %d: ", t->cases);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(t->failure + used, sizeof t->failure - (size_t)used, format, arguments);
    va_end(arguments);
    return false;
}

bool next_case(trial *t, int limit)
{
    if (t->cases >= limit || t->failure[0])
        return false;
    t->cases++;
    return true;
}

static _Noreturn void give_up(const trial *t, const char *reason)
{
    fprintf(stderr, "philomark-gpu-check: %s, case %d: %s\n", t->name, t->cases, reason);
    exit(1);
}

void require(const trial *t, pm_status status)
{
    if (status != PM_OK)
        give_up(t, t->error.message);
}

void require_cuda(const trial *t, cudaError_t result)
{
    if (result != cudaSuccess)
        give_up(t, cudaGetErrorString(result));
}

void *require_memory(size_t size)
{
    void *memory = malloc(size ? size : 1);
    if (!memory) {
        fputs("philomark-gpu-check: out of host memory\n", stderr);
        exit(2);
    }
    return memory;
}

/* SplitMix64 */
uint64_t random_bits(trial *t)
{
    uint64_t bits = t->random_state += 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

int32_t random_between(trial *t, int32_t low, int32_t high)
{
    return low + (int32_t)((random_bits(t) >> 32) * (uint64_t)(high - low + 1) >> 32);
}

float random_unit(trial *t)
{
    return (float)((random_bits(t) >> 41) * 2 + 1) * 0x1p-24f;
}

bool one_in(trial *t, int32_t odds)
{
    return random_between(t, 1, odds) == 1;
}

pm_config *make_config(trial *t, const char *format, ...)
{
    char yaml[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(yaml, sizeof yaml, format, arguments);
    va_end(arguments);
    pm_config *config = NULL;
    require(t, pm_config_parse(yaml, strlen(yaml), NULL, &config, &t->error));
    return config;
}

cudaStream_t make_stream(const trial *t)
{
    cudaStream_t stream = NULL;
    require_cuda(t, cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void begin_capture(const trial *t, cudaStream_t stream)
{
    require_cuda(t, cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

cudaGraphExec_t end_capture(const trial *t, cudaStream_t stream)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    require_cuda(t, cudaStreamEndCapture(stream, &graph));
    require_cuda(t, cudaGraphInstantiateWithFlags(&executable, graph, 0));
    require_cuda(t, cudaGraphDestroy(graph));
    return executable;
}
