/* Records that have been split from their files, for any one thread to parse. */
#ifndef PM_INPUT_BATCH_H
#define PM_INPUT_BATCH_H

#include "input/format.h"

typedef struct pm_raw_record {
    const char *source;
    uint64_t number;
    uint64_t line;
    const pm_format *format; /* NULL if it has a problem in place of bytes. */
    size_t start, end;       /* In the batch's `bytes`, or else in its `problems`. */
    pm_csv_layout layout;
    size_t part, id; /* In a document: where they start in the batch's `labels`, from 1; or 0. */
} pm_raw_record;

/* Starts zeroed. */
struct pm_batch {
    const pm_corpus_options *options;
    PM_ARRAY(pm_raw_record) records; /* A chat counts once. */
    pm_buffer bytes;
    pm_buffer problems; /* Kept out of `bytes`, so that no checkpoint covers their wording. */
    pm_buffer labels;   /* Strings, each ended by a NUL. */
    pm_reading_choices choices;
    uint64_t progress; /* What pm_corpus_progress was once it had been read. */
    size_t document; /* If the batch starts a document, how many inputs lie before that; else 0. */

    size_t n_parsed;
    const char *chosen_field, *chosen_how; /* The latest to be added to `choices`. */
    pm_record_reader reader;
};

/* Parses the next record, which is valid until the next call. NULL after the last. */
const pm_record *pm_batch_next(pm_batch *batch);

/* Empties the batch, and gives back any memory that a huge record took. */
void pm_batch_clear(pm_batch *batch);
void pm_batch_free(pm_batch *batch);

#endif
