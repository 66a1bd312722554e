/*
 * The runtime API: memory, streams and graphs. Work runs as soon as it is submitted, unless its
 * stream is being captured. For one host thread at a time.
 */
#include "device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef EMULATOR_ASAN
#include <sanitizer/asan_interface.h>
#endif

/* A larger allocation is a sparse mapping: only the pages that are touched take memory. */
#define SPARSE_SIZE ((size_t)1 << 28)

typedef struct allocation {
    struct allocation *next;
    char *start;
    size_t size;
    enum cudaMemoryType type;
} allocation;

struct emulator_graph {
    emulator_launch *launches;
    size_t count;
    int references;
    bool spoiled;
};

struct emulator_stream {
    cudaGraph_t capture;
};

struct emulator_event {
    clock_t time;
};

static allocation *allocations;
static size_t free_memory = (size_t)32 << 30;
static bool driver_installed = true;
static cudaGraph_t open_capture;
static cudaError_t last_error;
static uint64_t launch_count, launch_limit = UINT64_MAX;
void (*emulator_before_free)(void);
uint64_t emulator_bytes_loaded, emulator_most_bytes_in_a_block;

void emulator_set_driver(bool installed)
{
    driver_installed = installed;
}

void emulator_set_free_memory(size_t bytes)
{
    free_memory = bytes;
}

uint64_t emulator_launch_count(void)
{
    return launch_count;
}

void emulator_allow_launches(uint64_t count)
{
    launch_limit = launch_count + count;
}

static cudaError_t fail(cudaError_t error)
{
    return last_error = error;
}

static cudaError_t need_driver(void)
{
    return driver_installed ? cudaSuccess : fail(cudaErrorInsufficientDriver);
}

/* Allocating, copying or waiting spoils a capture that is under way. */
static cudaError_t need_no_capture(void)
{
    if (!open_capture)
        return need_driver();
    open_capture->spoiled = true;
    return fail(cudaErrorStreamCaptureUnsupported);
}

/* Under AddressSanitizer, host code that touches device memory is a fault, as with a GPU. */
static void set_accessible(const allocation *block, bool accessible)
{
#ifdef EMULATOR_ASAN
    if (block && block->type == cudaMemoryTypeDevice && block->size < SPARSE_SIZE)
        (accessible ? __asan_unpoison_memory_region : __asan_poison_memory_region)(block->start,
                                                                                   block->size);
#else
    (void)block, (void)accessible;
#endif
}

bool emulator_memory_holds(uint32_t word)
{
    bool found = false;
    for (const allocation *block = allocations; block; block = block->next) {
        set_accessible(block, true);
        for (size_t at = 0; at + sizeof word <= block->size; at += sizeof word)
            found |= memcmp(block->start + at, &word, sizeof word) == 0;
        set_accessible(block, false);
    }
    return found;
}

/* The allocation that holds all of the `size` bytes at `pointer`, if any. */
static allocation *find(const void *pointer, size_t size)
{
    for (allocation *block = allocations; block; block = block->next) {
        const uintptr_t offset = (uintptr_t)pointer - (uintptr_t)block->start;
        if (offset < block->size && size <= block->size - offset)
            return block;
    }
    return NULL;
}

const char *cudaGetErrorString(cudaError_t error)
{
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid launch configuration";
    case cudaErrorInsufficientDriver: return "the emulated driver is switched off";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorNoKernelImageForDevice: return "no kernel image is available";
    case cudaErrorStreamCaptureUnsupported: return "not permitted during a capture";
    case cudaErrorStreamCaptureInvalidated: return "an earlier call spoiled the capture";
    }
    return "unknown error";
}

cudaError_t cudaGetLastError(void)
{
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = driver_installed;
    return need_driver();
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return need_driver();
}

cudaError_t cudaSetDevice(int device)
{
    return device == 0 ? need_driver() : fail(cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties = (struct cudaDeviceProp){.name = "a CPU emulator, whose times mean nothing"};
    return cudaSetDevice(device);
}

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = 0;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return need_no_capture();
}

static char *reserve(size_t size)
{
    void *start;
    if (size >= SPARSE_SIZE) {
        start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        return start == MAP_FAILED ? NULL : start;
    }
    return posix_memalign(&start, 256, size) == 0 ? memset(start, 0x7B, size) : NULL;
}

static cudaError_t allocate(void **pointer, size_t size, enum cudaMemoryType type)
{
    const cudaError_t error = need_no_capture();
    if (error)
        return error;
    allocation *block = size <= free_memory ? malloc(sizeof *block) : NULL;
    char *start = block ? reserve(size) : NULL;
    if (!start) {
        free(block);
        return fail(cudaErrorMemoryAllocation);
    }
    *block = (allocation){allocations, start, size, type};
    allocations = block;
    free_memory -= size;
    set_accessible(block, false);
    *pointer = start;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    return allocate(pointer, size, cudaMemoryTypeDevice);
}

cudaError_t cudaFree(void *pointer)
{
    const cudaError_t error = need_no_capture();
    if (error || !pointer)
        return error;
    allocation **link = &allocations;
    while (*link && (*link)->start != pointer)
        link = &(*link)->next;
    allocation *block = *link;
    if (!block)
        return fail(cudaErrorInvalidValue);
    if (emulator_before_free)
        emulator_before_free();
    *link = block->next;
    free_memory += block->size;
    set_accessible(block, true);
    if (block->size >= SPARSE_SIZE)
        munmap(block->start, block->size);
    else
        free(block->start);
    free(block);
    return cudaSuccess;
}

void *pm_test_device_alloc(size_t size)
{
    void *pointer = NULL;
    allocate(&pointer, size ? size : 1, cudaMemoryTypeManaged);
    return pointer;
}

void pm_test_device_free(void *pointer)
{
    cudaFree(pointer);
}

void pm_test_device_wait(void)
{
    cudaDeviceSynchronize();
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
    const allocation *block = find(pointer, 0);
    if (block)
        *attributes = (struct cudaPointerAttributes){block->type, 0, (void *)pointer};
    else
        *attributes = (struct cudaPointerAttributes){cudaMemoryTypeUnregistered, -2, NULL};
    return need_driver();
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    const cudaError_t error = need_no_capture();
    if (error || size == 0)
        return error;
    const allocation *target = find(to, size), *source = find(from, size);
    if (kind != cudaMemcpyDefault && ((target != NULL) != (kind != cudaMemcpyDeviceToHost) ||
                                      (source != NULL) != (kind != cudaMemcpyHostToDevice)))
        return fail(cudaErrorInvalidValue);
    set_accessible(target, true);
    set_accessible(source, true);
    memcpy(to, from, size);
    set_accessible(target, false);
    set_accessible(source, false);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    (void)stream;
    return cudaMemcpy(to, from, size, kind);
}

cudaError_t cudaMemset(void *to, int byte, size_t size)
{
    const cudaError_t error = need_no_capture();
    const allocation *target = find(to, size);
    if (error || !target)
        return error ? error : fail(cudaErrorInvalidValue);
    set_accessible(target, true);
    memset(to, byte, size);
    set_accessible(target, false);
    return cudaSuccess;
}

static bool fits_the_device(const emulator_launch *launch)
{
    const emulator_index grid = launch->grid, block = launch->block;
    return grid.x >= 1 && grid.x <= INT32_MAX && grid.y >= 1 && grid.y <= 65535 && grid.z == 1 &&
           block.x >= 1 && block.x <= DEVICE_MAX_THREADS && block.y == 1 && block.z == 1 &&
           launch->shared_size <= DEVICE_MAX_SHARED;
}

static cudaError_t record(cudaGraph_t graph, const emulator_launch *launch)
{
    emulator_launch *grown = realloc(graph->launches, (graph->count + 1) * sizeof *grown);
    if (!grown)
        return fail(cudaErrorMemoryAllocation);
    graph->launches = grown;
    grown[graph->count++] = *launch;
    return cudaSuccess;
}

cudaError_t emulator_load_kernel(void)
{
    return launch_count < launch_limit ? cudaSuccess : fail(cudaErrorNoKernelImageForDevice);
}

cudaError_t emulator_submit(const emulator_launch *launch, cudaStream_t stream)
{
    if (emulator_load_kernel() != cudaSuccess)
        return last_error;
    if (!fits_the_device(launch))
        return fail(cudaErrorInvalidConfiguration);
    if (stream && stream->capture)
        return record(stream->capture, launch);
    const cudaError_t error = need_no_capture();
    if (error)
        return error;
    launch_count++;
    for (const allocation *block = allocations; block; block = block->next)
        set_accessible(block, true);
    device_run(launch);
    for (const allocation *block = allocations; block; block = block->next)
        set_accessible(block, false);
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    (void)flags;
    *stream = calloc(1, sizeof **stream);
    return *stream ? cudaSuccess : fail(cudaErrorMemoryAllocation);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    free(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    (void)stream;
    return need_no_capture();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    (void)mode;
    if (!stream || open_capture)
        return fail(cudaErrorStreamCaptureUnsupported);
    open_capture = stream->capture = calloc(1, sizeof *open_capture);
    if (!open_capture)
        return fail(cudaErrorMemoryAllocation);
    open_capture->references = 1;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
{
    *status =
        stream && stream->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    if (!stream || !stream->capture)
        return fail(cudaErrorInvalidValue);
    *graph = stream->capture;
    open_capture = stream->capture = NULL;
    if (!(*graph)->spoiled)
        return cudaSuccess;
    cudaGraphDestroy(*graph);
    *graph = NULL;
    return fail(cudaErrorStreamCaptureInvalidated);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags)
{
    (void)flags;
    graph->references++;
    *executable = graph;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; i < executable->count && !error; i++)
        error = emulator_submit(&executable->launches[i], stream);
    return error;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    if (--graph->references == 0) {
        free(graph->launches);
        free(graph);
    }
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    return cudaGraphDestroy(executable);
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    *event = calloc(1, sizeof **event);
    return *event ? cudaSuccess : fail(cudaErrorMemoryAllocation);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    (void)stream;
    event->time = clock();
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    *milliseconds = 1000.0f * (float)(end->time - start->time) / CLOCKS_PER_SEC;
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    free(event);
    return cudaSuccess;
}
