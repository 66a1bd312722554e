/* The inside of a batch, for the readers that fill it. */
#ifndef PM_INPUT_BATCH_H
#define PM_INPUT_BATCH_H

#include "input/format.h"

/* A record that has been split from its file, but not parsed. */
typedef struct pm_raw_record {
    const char *source;
    uint64_t number;
    uint64_t line;
    const pm_format *format; /* NULL if it has a problem in place of bytes. */
    size_t start, end;       /* In the batch's `bytes`, or else in its `problems`. */
    pm_csv_layout layout;
} pm_raw_record;

struct pm_batch {
    const pm_corpus_options *options;
    PM_ARRAY(pm_raw_record) records;
    pm_buffer bytes;
    pm_buffer problems; /* Apart, so that no checkpoint depends on their wording. */
    pm_reading_choices choices;
    uint64_t progress;

    size_t n_parsed;
    const char *chosen_field; /* The latest to be added to `choices`. */
    pm_record_reader reader;
};

#endif
