#include "mirror.h"

#include <inttypes.h>
#include <stdlib.h>

void *mirror_add(mirror *m, const char *name, size_t count, size_t element_size)
{
    if (m->count == PM_COUNT(m->arrays))
        abort();
    const size_t size = PM_MAX(count, 1) * element_size;
    void *host = memset(require_memory(size), 0x5A, size), *device = NULL;
    require_cuda(m->trial, cudaMalloc(&device, size));
    m->arrays[m->count++] = (struct mirrored){name, host, device, size, element_size};
    return host;
}

void mirror_upload(const mirror *m)
{
    for (const struct mirrored *array = m->arrays; array < m->arrays + m->count; array++)
        require_cuda(m->trial,
                     cudaMemcpy(array->device, array->host, array->size, cudaMemcpyHostToDevice));
    require_cuda(m->trial, cudaDeviceSynchronize());
}

void *mirror_device(const mirror *m, const void *host)
{
    for (const struct mirrored *array = m->arrays; array < m->arrays + m->count; array++) {
        const uintptr_t offset = (uintptr_t)host - (uintptr_t)array->host;
        if (offset < array->size)
            return array->device + offset;
    }
    return NULL;
}

/* The pointers are found by their values: the other members are all small numbers. */
void mirror_redirect(const mirror *m, void *args, size_t size)
{
    for (char *member = args; member < (char *)args + size; member += sizeof(void *)) {
        void *pointer;
        memcpy(&pointer, member, sizeof pointer);
        pointer = mirror_device(m, pointer);
        if (pointer)
            memcpy(member, &pointer, sizeof pointer);
    }
}

static void compare(trial *t, const struct mirrored *array, const char *copy)
{
    if (memcmp(copy, array->host, array->size) == 0)
        return;
    size_t index = 0;
    while (copy[index] == array->host[index])
        index++;
    index /= array->element_size;
    uint64_t cpu = 0, gpu = 0;
    memcpy(&cpu, array->host + index * array->element_size, array->element_size);
    memcpy(&gpu, copy + index * array->element_size, array->element_size);
    expect(t, false, "%s[%zu] is 0x%" PRIx64 " on the CPU and 0x%" PRIx64 " on the GPU",
           array->name, index, cpu, gpu);
}

void mirror_compare(const mirror *m)
{
    require_cuda(m->trial, cudaDeviceSynchronize());
    for (const struct mirrored *array = m->arrays; array < m->arrays + m->count; array++) {
        char *copy = require_memory(array->size);
        require_cuda(m->trial,
                     cudaMemcpy(copy, array->device, array->size, cudaMemcpyDeviceToHost));
        compare(m->trial, array, copy);
        free(copy);
    }
}

void mirror_free(mirror *m)
{
    for (; m->count > 0; m->count--) {
        free(m->arrays[m->count - 1].host);
        require_cuda(m->trial, cudaFree(m->arrays[m->count - 1].device));
    }
}
