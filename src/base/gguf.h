/*
 * The metadata of a GGUF file, llama.cpp's format for models: typed values by key, which come
 * before the tensors. Nothing here reads on to those.
 */
#ifndef PM_BASE_GGUF_H
#define PM_BASE_GGUF_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

/* The format fixes these numbers. */
/* clang-format off */
typedef enum pm_gguf_type {
    PM_GGUF_UINT8, PM_GGUF_INT8, PM_GGUF_UINT16, PM_GGUF_INT16, PM_GGUF_UINT32, PM_GGUF_INT32,
    PM_GGUF_FLOAT32, PM_GGUF_BOOL, PM_GGUF_STRING, PM_GGUF_ARRAY, PM_GGUF_UINT64, PM_GGUF_INT64,
    PM_GGUF_FLOAT64, PM_GGUF_NUM_TYPES
} pm_gguf_type;
/* clang-format on */

typedef struct pm_gguf_entry {
    pm_slice key;
    pm_gguf_type type; /* Of the elements, for an array. */
    bool is_array;
    size_t count;    /* Of values: 1, unless it is an array. */
    pm_slice values; /* For the pm_gguf_take functions. */
    pm_slice whole;  /* The entry as it stands in the file. */
} pm_gguf_entry;

typedef PM_ARRAY(pm_gguf_entry) pm_gguf_entries;

static inline bool pm_gguf_has_magic(pm_slice file)
{
    return pm_slice_starts(file, "GGUF");
}

/* Whether `path` is a regular file that starts as GGUF does, whatever its name. */
bool pm_gguf_is_file(const char *path);

/* Reads the metadata, and at most 64 KiB more. Free `start` in any case. */
pm_status pm_gguf_read(const char *path, pm_buffer *start, pm_error *error);

/* Lists the entries in the start of a file, which must outlive them. Free them in any case. */
pm_status pm_gguf_parse(pm_slice start, pm_gguf_entries *entries, pm_error *error);

/* Whether the entry can bear on the ids of a text. The model's name does, for Phi-3. */
static inline bool pm_gguf_concerns_tokenizer(const pm_gguf_entry *entry)
{
    return pm_slice_starts(entry->key, "tokenizer.ggml.") ||
           pm_slice_is(entry->key, "general.name");
}

/* These take the next of an entry's values, which must be there. `size` is 1 to 8 bytes. */
uint64_t pm_gguf_take_bits(pm_slice *values, size_t size);
pm_slice pm_gguf_take_string(pm_slice *values);

#endif
