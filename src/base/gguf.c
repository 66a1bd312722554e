#include "base/gguf.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SIZE = 256 << 20, MAX_ENTRIES = 1 << 16, BLOCK_SIZE = 64 << 10 };

/* A walk through the metadata. If there is a `store`, the bytes are read into it as it goes. */
typedef struct walk {
    pm_slice bytes;
    size_t at;
    pm_buffer *store;
    int descriptor;
    pm_error *error;
} walk;

uint64_t pm_gguf_take_bits(pm_slice *values, size_t size)
{
    uint8_t padded[8] = {0};
    memcpy(padded, values->data, size);
    *values = pm_slice_after(*values, size);
    return pm_load_little_endian(padded);
}

pm_slice pm_gguf_take_string(pm_slice *values)
{
    const size_t size = pm_gguf_take_bits(values, 8);
    const pm_slice string = pm_slice_part(*values, 0, size);
    *values = pm_slice_after(*values, size);
    return string;
}

static pm_status cut_short(size_t at, pm_error *error)
{
    return PM_FAIL(
        error, PM_ERR_FORMAT,
        "the GGUF metadata is cut short, at or before byte %zu; is the download complete?", at);
}

static pm_status read_block(walk *w)
{
    size_t size = 0;
    if (w->store) {
        char *room = pm_buffer_reserve(w->store, BLOCK_SIZE);
        const int cause = room ? pm_read_fully(w->descriptor, room, BLOCK_SIZE, &size) : ENOMEM;
        if (cause)
            return pm_fail_io(w->error, cause, "read", "the GGUF file");
        w->store->size += size;
        w->bytes = pm_buffer_slice(w->store);
    }
    return size > 0 ? PM_OK : cut_short(w->bytes.size, w->error);
}

/* Passes over `count` things of `size` bytes. */
static pm_status skip(walk *w, uint64_t count, size_t size)
{
    if (count > MAX_SIZE || count * size > MAX_SIZE - w->at)
        return PM_FAIL(w->error, PM_ERR_LIMIT,
                       "the GGUF file is damaged at byte %zu, or its metadata passes the limit of "
                       "%d MiB",
                       w->at, MAX_SIZE >> 20);
    w->at += count * size;
    while (w->bytes.size < w->at)
        PM_TRY(read_block(w));
    return PM_OK;
}

static pm_status read_number(walk *w, size_t size, uint64_t *number)
{
    PM_TRY(skip(w, 1, size));
    pm_slice rest = pm_slice_after(w->bytes, w->at - size);
    *number = pm_gguf_take_bits(&rest, size);
    return PM_OK;
}

static pm_status read_type(walk *w, pm_gguf_type *type)
{
    uint64_t number;
    PM_TRY(read_number(w, 4, &number));
    if (number >= PM_GGUF_NUM_TYPES)
        return PM_FAIL(w->error, PM_ERR_FORMAT,
                       "the GGUF metadata has the unknown type %u at byte %zu", (unsigned)number,
                       w->at - 4);
    *type = (pm_gguf_type)number;
    return PM_OK;
}

static pm_status skip_values(walk *w, pm_gguf_type type, uint64_t count)
{
    static const uint8_t sizes[PM_GGUF_NUM_TYPES] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    if (type == PM_GGUF_ARRAY) /* llama.cpp reads none either. */
        return PM_FAIL(w->error, PM_ERR_UNSUPPORTED,
                       "an array of arrays in GGUF metadata is not supported");
    if (type != PM_GGUF_STRING)
        return skip(w, count, sizes[type]);
    for (uint64_t i = 0, size; i < count; i++) {
        PM_TRY(read_number(w, 8, &size));
        PM_TRY(skip(w, size, 1));
    }
    return PM_OK;
}

/* The entry's slices last only until the store grows. */
static pm_status read_entry(walk *w, pm_gguf_entry *entry)
{
    const size_t start = w->at;
    uint64_t count = 1;
    PM_TRY(skip_values(w, PM_GGUF_STRING, 1));
    PM_TRY(read_type(w, &entry->type));
    entry->is_array = entry->type == PM_GGUF_ARRAY;
    if (entry->is_array) {
        PM_TRY(read_type(w, &entry->type));
        PM_TRY(read_number(w, 8, &count));
    }
    const size_t first_value = w->at;
    PM_TRY(skip_values(w, entry->type, count));

    pm_slice rest = entry->whole = pm_slice_part(w->bytes, start, w->at);
    entry->key = pm_gguf_take_string(&rest);
    if (entry->key.size == 0) /* The zeros of a file that was given its size before its bytes. */
        return cut_short(start, w->error);
    entry->count = count;
    entry->values = pm_slice_part(w->bytes, first_value, w->at);
    return PM_OK;
}

static pm_status read_header(walk *w, uint64_t *n_entries)
{
    uint64_t version;
    PM_TRY(skip(w, 1, strlen("GGUF")));
    PM_TRY(read_number(w, 4, &version));
    if (version > 0 && version % (1 << 24) == 0)
        return PM_FAIL(w->error, PM_ERR_UNSUPPORTED, "a big-endian GGUF file is not supported");
    if (version != 2 && version != 3)
        return PM_FAIL(w->error, PM_ERR_UNSUPPORTED,
                       "GGUF version %u is not supported; only 2 and 3 are", (unsigned)version);
    PM_TRY(skip(w, 1, 8)); /* The number of tensors. */
    PM_TRY(read_number(w, 8, n_entries));
    if (*n_entries > MAX_ENTRIES)
        return PM_FAIL(w->error, PM_ERR_LIMIT, "the GGUF metadata passes the limit of %d entries",
                       MAX_ENTRIES);
    return PM_OK;
}

/* `entries` may be NULL. */
static pm_status read_metadata(walk *w, pm_gguf_entries *entries)
{
    uint64_t count;
    PM_TRY(read_header(w, &count));
    for (uint64_t i = 0; i < count; i++) {
        pm_gguf_entry entry;
        PM_TRY(read_entry(w, &entry));
        PM_TRY(pm_allocated(!entries || PM_PUSH(*entries, entry), w->error));
    }
    return PM_OK;
}

pm_status pm_gguf_parse(pm_slice start, pm_gguf_entries *entries, pm_error *error)
{
    *entries = (pm_gguf_entries){0};
    return read_metadata(&(walk){.bytes = start, .error = error}, entries);
}

pm_status pm_gguf_read(const char *path, pm_buffer *start, pm_error *error)
{
    *start = (pm_buffer){0};
    walk w = {.store = start, .descriptor = open(path, O_RDONLY | O_CLOEXEC), .error = error};
    if (w.descriptor < 0)
        return pm_fail_io(error, errno, "read", "the GGUF file");
    const pm_status status = read_metadata(&w, NULL);
    close(w.descriptor);
    return status;
}

bool pm_gguf_is_file(const char *path)
{
    char magic[4];
    return pm_gguf_has_magic((pm_slice){magic, pm_peek_file(path, magic, sizeof magic)});
}
