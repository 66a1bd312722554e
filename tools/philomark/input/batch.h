/* The inside of a batch, for the corpus that fills it. */
#ifndef PM_INPUT_BATCH_H
#define PM_INPUT_BATCH_H

#include "input/cutter.h"

struct pm_batch {
    const pm_corpus_options *options;
    pm_buffer pieces; /* Of pm_piece. */
    pm_buffer bytes;
    uint64_t progress;

    /* How far parsing has come. */
    size_t next_piece;
    size_t next_byte;
    pm_record_reader reader;
};

#endif
