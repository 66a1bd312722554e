/*
 * Joining the chunks of a file's streams. It stands between the splitting of the file and the
 * batch: chunks go no further, and each stream goes on as one record when it ends. What comes out
 * depends on the file alone, and not on how reads or batches fall.
 */
#ifndef PM_INPUT_JOINER_H
#define PM_INPUT_JOINER_H

#include "input/file_reader.h"
#include "input/logs/members.h"
#include "input/logs/open_streams.h"

/* Records that wait, with their `start` and `end` in `bytes`. */
typedef struct pm_record_queue {
    PM_ARRAY(pm_raw_record) records;
    pm_buffer bytes;
    size_t n_taken;
} pm_record_queue;

/* It is zeroed when it is closed, and starts so. It must not move in between. */
typedef struct pm_joiner {
    const pm_corpus_options *options;
    pm_chunk_query query;
    pm_raw_record latest; /* As the file gave it. */
    pm_open_streams streams;
    pm_record_queue ready;
    pm_record_queue doubtful; /* Chunks if a last chunk follows, and otherwise whole replies. */
    pm_log log;
    pm_buffer event;
    uint64_t n_records;
    bool failed; /* Memory ran out. */
} pm_joiner;

/* As pm_file_reader_next. If memory runs out, it sets `failed` in the batch's bytes. */
bool pm_joiner_next(pm_joiner *joiner, pm_file_reader *reader, pm_batch *batch,
                    pm_raw_record *record);

/* Closes it, for the next file. */
void pm_joiner_close(pm_joiner *joiner);

#endif
