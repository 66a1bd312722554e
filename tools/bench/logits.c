#include "logits.h"

#include "bench.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    float steepness;
} shapes[] = {
    [LOGITS_PEAKED] = {"z=2", 2.0f},        [LOGITS_HEAVY] = {"z=1.3", 1.3f},
    [LOGITS_FLAT] = {"z=0.5", 0.5f},        [LOGITS_EQUAL] = {"all equal", 0.0f},
    [LOGITS_RISING] = {"rising", 1.3f},     [LOGITS_FALLING] = {"falling", 1.3f},
    [LOGITS_MASKED] = {"99% masked", 1.3f},
};

static int32_t below(uint64_t *state, int32_t limit)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (int32_t)((*state >> 32) * (uint64_t)limit >> 32);
}

logits_set logits_make(logits_shape shape, int32_t count, int32_t width)
{
    logits_set rows = {shapes[shape].name, count, width,
                       bench_allocate((size_t)count * (size_t)width, sizeof(float))};
    float *row = rows.values;
    for (int32_t rank = 0; rank < width; rank++)
        row[shape == LOGITS_RISING ? width - 1 - rank : rank] =
            shape == LOGITS_MASKED && rank > width / 100
                ? -INFINITY
                : -shapes[shape].steepness * logf((float)rank + 1);

    uint64_t state = 1;
    for (int32_t i = 0; i < count; i++, row += width) {
        if (i > 0)
            memcpy(row, row - width, (size_t)width * sizeof *row);
        for (int32_t left = width; left > 1 && shape != LOGITS_RISING && shape != LOGITS_FALLING;) {
            float *chosen = &row[below(&state, left--)], value = *chosen;
            *chosen = row[left];
            row[left] = value;
        }
    }
    return rows;
}

logits_set logits_load(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        bench_fail("%s: %s", path, strerror(errno));
    int32_t shape[2];
    if (fread(shape, sizeof shape, 1, file) != 1 || shape[0] < 1 || shape[0] > 4096 ||
        shape[1] < 2 || shape[1] > 1 << 20)
        bench_fail("%s was not written by save_logits.py", path);
    const size_t size = (size_t)shape[0] * (size_t)shape[1];
    const logits_set rows = {"real model", shape[0], shape[1], bench_allocate(size, sizeof(float))};
    if (fread(rows.values, sizeof(float), size, file) != size)
        bench_fail("%s is cut short", path);
    fclose(file);
    return rows;
}

const float *logits_pick(const logits_set *rows, uint64_t *state)
{
    return rows->values + (size_t)below(state, rows->count) * (size_t)rows->width;
}

/* Backward, like the sampler, and into separate sums, so that the loads set the pace. */
#define READ_ALL(bytes)                                                                            \
    typedef uint32_t lanes __attribute__((vector_size(bytes), aligned(4), may_alias));             \
    const lanes *from = (const lanes *)values;                                                     \
    lanes sums[4] = {{0}};                                                                         \
    for (int64_t i = count * 4 / (bytes); i >= 4; i -= 4)                                          \
        for (int j = 0; j < 4; j++)                                                                \
            sums[j] += from[i - 1 - j];                                                            \
    const lanes sum = sums[0] + sums[1] + sums[2] + sums[3];                                       \
    uint32_t total = 0;                                                                            \
    for (int i = 0; i < (bytes) / 4; i++)                                                          \
        total += sum[i];                                                                           \
    return total

#ifdef __x86_64__
__attribute__((target("avx512f"))) static uint32_t read_avx512(const float *values, int64_t count)
{
    READ_ALL(64);
}

__attribute__((target("avx2"))) static uint32_t read_avx2(const float *values, int64_t count)
{
    READ_ALL(32);
}
#endif

uint32_t logits_read(const float *values, int64_t count)
{
#ifdef __x86_64__
    if (pm_backend_auto() == PM_BACKEND_AVX512)
        return read_avx512(values, count);
    if (pm_backend_auto() == PM_BACKEND_AVX2)
        return read_avx2(values, count);
#endif
    READ_ALL(16);
}
