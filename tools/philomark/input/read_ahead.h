/* The part of a file that is in memory and not yet used, unpacked and as UTF-8. */
#ifndef PM_INPUT_READ_AHEAD_H
#define PM_INPUT_READ_AHEAD_H

#include "base/bytes.h"
#include "input/converter.h"
#include "input/decoder.h"

/* Starts zeroed, and must not move while it is open. */
typedef struct pm_read_ahead {
    pm_converter *converter; /* If it is set, the next three are not used. */
    pm_stored_file stored;
    pm_decompressor *file;
    pm_decoder decoder;
    pm_buffer bytes;
    size_t used;
    bool ended;
    pm_error fault; /* Why the file ends before its time; else empty. */
} pm_read_ahead;

/* Returns 0 or an errno value. Close it even after a failure. */
int pm_read_ahead_open(pm_read_ahead *ahead, const pm_input *input,
                       const pm_corpus_options *options);
void pm_read_ahead_open_part(pm_read_ahead *ahead, pm_converter *converter);
void pm_read_ahead_close(pm_read_ahead *ahead);

static inline pm_slice pm_read_ahead_bytes(const pm_read_ahead *ahead)
{
    return pm_slice_after(pm_buffer_slice(&ahead->bytes), ahead->used);
}

/* Reads more, or sets `ended`. False if memory ran out. */
bool pm_read_ahead_fill(pm_read_ahead *ahead);

/* Whether there is more to read, or will be within that time. */
bool pm_read_ahead_is_ready(const pm_read_ahead *ahead, int milliseconds);

/* How many bytes of the file, as stored, have been used. */
uint64_t pm_read_ahead_position(const pm_read_ahead *ahead);

/* Appends to `out` the last `size` bytes that were used. */
void pm_read_ahead_give(pm_read_ahead *ahead, size_t size, pm_buffer *out);

#endif
