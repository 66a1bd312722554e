/* The records of one input: a file that we split ourselves, or a document that is converted. */
#ifndef PM_INPUT_FILE_READER_H
#define PM_INPUT_FILE_READER_H

#include "input/record_splitter.h"

/* It is zeroed when it is closed, and starts so. */
typedef struct pm_file_reader {
    const pm_input *input; /* NULL unless it is open. */
    const pm_corpus_options *options;
    pm_converter *converter;
    const pm_document_kind *kind; /* NULL unless the converter is to read it. */
    bool is_converting;
    bool is_splitting;
    pm_record_splitter splitter;
    uint64_t n_records;
    bool finished; /* Every record has been given. */
} pm_file_reader;

/* Never fails: a file that cannot be read gives one record, with a problem. */
void pm_file_reader_open(pm_file_reader *reader, const pm_input *input,
                         const pm_corpus_options *options, pm_converter *converter);
void pm_file_reader_close(pm_file_reader *reader);

/*
 * Appends the next record's bytes or problem to the batch, and describes it in `record`. False if
 * the file is finished, or if the batch has records that would have to wait for a pipe's writer or
 * for the converter.
 */
bool pm_file_reader_next(pm_file_reader *reader, pm_batch *batch, pm_raw_record *record);

/* Of a file that is finished, if the options asked for it. */
pm_input_digest pm_file_reader_digest(pm_file_reader *reader);

/* How many bytes of the file, as stored, have been read. */
uint64_t pm_file_reader_position(const pm_file_reader *reader);

#endif
