/* Splitting a file, or a part of a document, into records, without parsing them. */
#ifndef PM_INPUT_RECORD_SPLITTER_H
#define PM_INPUT_RECORD_SPLITTER_H

#include "input/batch.h"
#include "input/read_ahead.h"

/* Starts zeroed. The caller opens `ahead`. */
typedef struct pm_record_splitter {
    pm_read_ahead ahead;
    const pm_format *format;
    pm_file_state state;
    bool finished; /* Every record has been given. */
} pm_record_splitter;

/*
 * Settles the format, which a name may suggest, and passes over the header. False, with a problem,
 * if nothing can be read.
 */
bool pm_record_splitter_start(pm_record_splitter *splitter, const pm_format *named,
                              pm_buffer *problem);
void pm_record_splitter_close(pm_record_splitter *splitter);

/*
 * Appends a record's bytes to the batch and sets its format, or appends a problem. False at the
 * end, or if the batch has records that would have to wait for a pipe's writer.
 */
bool pm_record_splitter_next(pm_record_splitter *splitter, pm_batch *batch, pm_raw_record *record);

#endif
