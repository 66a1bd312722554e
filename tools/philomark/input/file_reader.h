/* Splitting one file into records, by the rules of its format, without parsing them. */
#ifndef PM_INPUT_FILE_READER_H
#define PM_INPUT_FILE_READER_H

#include "input/batch.h"
#include "input/inputs.h"
#include "input/read_ahead.h"

/* It is zeroed when it is closed, and starts so. */
typedef struct pm_file_reader {
    const pm_input *input; /* NULL unless it is open. */
    pm_read_ahead ahead;
    const pm_format *format; /* NULL until the start of the file has been read. */
    pm_file_state state;
    bool finished; /* Every record has been given. */
} pm_file_reader;

/* Never fails: a file that cannot be read gives one record, with a problem. */
void pm_file_reader_open(pm_file_reader *reader, const pm_input *input,
                         const pm_corpus_options *options);
void pm_file_reader_close(pm_file_reader *reader);

/*
 * Appends the next record's bytes or problem to the batch, and describes it in `record`. False if
 * the file is finished, or if the batch has records that would have to wait for a pipe's writer.
 */
bool pm_file_reader_next(pm_file_reader *reader, pm_batch *batch, pm_raw_record *record);

/* How many bytes of the file, as stored, have been read. */
uint64_t pm_file_reader_position(const pm_file_reader *reader);

#endif
