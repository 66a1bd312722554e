#include "schemes/synthid/table.h"

#include "base/encoding.h"
#include "base/error.h"
#include "base/files.h"
#include "prf/philox.h"

#include <errno.h>
#include <stdlib.h>

/* A card draws one entry in each of its threads before any draws a second. Most have this many. */
#define CUDA_THREADS 65536

/* Room for separators after each entry. */
#define MAX_FILE_BYTES ((size_t)8 * PM_MAX_TABLE_SIZE)

enum { CPU, CUDA };

const char *pm_table_device(size_t index)
{
    static const char *const names[] = {[CPU] = "cpu", [CUDA] = "cuda"};
    return index < PM_COUNT(names) ? names[index] : NULL;
}

/* The low bits of MT19937's outputs (Matsumoto and Nishimura, 1998). */
static void draw_as_cpu(uint32_t seed, size_t size, uint8_t *table)
{
    enum { STATE = 624, MIDDLE = 397 };
    uint32_t state[STATE] = {seed};
    for (uint32_t i = 1; i < STATE; i++)
        state[i] = 1812433253 * (state[i - 1] ^ state[i - 1] >> 30) + i;
    for (size_t i = 0; i < size; i++) {
        const uint32_t joined = (state[i % STATE] & 1u << 31) | (state[(i + 1) % STATE] & ~0u >> 1);
        uint32_t word = state[(i + MIDDLE) % STATE] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DF;
        state[i % STATE] = word;
        word ^= word >> 11;
        word ^= word << 7 & 0x9D2C5680;
        word ^= word << 15 & 0xEFC60000;
        table[i] = (word ^ word >> 18) & 1;
    }
}

static pm_status draw_as_cuda(uint64_t seed, size_t size, uint8_t *table, pm_error *error)
{
    if (size > CUDA_THREADS)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "sampling_table cannot be cuda past a size of %d, where each kind of card "
                       "draws another table: save it to a file on the machine that marked",
                       CUDA_THREADS);
    for (uint32_t thread = 0; thread < size; thread++) {
        const pm_block counter = {{0, 0, thread, 0}};
        table[thread] = pm_philox(counter, (uint32_t)seed, (uint32_t)(seed >> 32)).lane[0] & 1;
    }
    return PM_OK;
}

/* No message shows the path or the contents, as either might be keys in the wrong place. */
static pm_status parse_table(pm_slice text, size_t size, uint8_t *table, pm_error *error)
{
    const char *start = text.data, *encoding = pm_take_byte_order_mark(&text);
    if (encoding && strcmp(encoding, "UTF-8") != 0)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "the file of sampling_table is in %s: save it as UTF-8", encoding);
    size_t count = 0;
    for (const char *c = text.data; c < pm_slice_end(text); c++) {
        if (pm_is_list_punctuation(*c))
            continue;
        if (*c != '0' && *c != '1')
            return PM_FAIL(error, PM_ERR_CONFIG,
                           "the file of sampling_table must hold the digits 0 and 1, but byte %td "
                           "is neither",
                           c - start + 1);
        if (count < size)
            table[count] = *c == '1';
        count++;
    }
    if (count == size)
        return PM_OK;
    return PM_FAIL(error, PM_ERR_CONFIG,
                   "the file of sampling_table has %zu entries, but sampling_table_size is %zu",
                   count, size);
}

static pm_status read_table(const char *path, size_t size, uint8_t *table, pm_error *error)
{
    char *text;
    size_t length;
    const int cause = pm_read_file(path, MAX_FILE_BYTES, &text, &length);
    if (cause)
        return pm_fail_io(error, cause, "read",
                          cause == ENOENT ? "sampling_table, which must be cpu, cuda or a file"
                                          : "the file of sampling_table");
    const pm_status status = parse_table((pm_slice){text, length}, size, table, error);
    free(text);
    return status;
}

pm_status pm_table_fill(const pm_scheme_settings *settings, uint8_t *table, pm_error *error)
{
    const size_t size = (size_t)settings->table_size;
    if (!settings->table)
        return PM_FAIL(
            error, PM_ERR_CONFIG,
            "sampling_table is missing. transformers draws another table on each kind of "
            "device, so say where the model ran: cpu, cuda, or a file with the table");
    if (strcmp(settings->table, pm_table_device(CUDA)) == 0)
        return draw_as_cuda(settings->table_seed, size, table, error);
    if (strcmp(settings->table, pm_table_device(CPU)) != 0)
        return read_table(settings->table, size, table, error);
    draw_as_cpu((uint32_t)settings->table_seed, size, table);
    return PM_OK;
}
