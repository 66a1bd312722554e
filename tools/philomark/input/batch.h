/* The inside of a batch, for the corpus that fills it. */
#ifndef PM_INPUT_BATCH_H
#define PM_INPUT_BATCH_H

#include "input/chat.h"
#include "input/cutter.h"

struct pm_batch {
    const pm_corpus_options *options;
    pm_buffer pieces; /* Of pm_piece. */
    pm_buffer bytes;
    uint64_t progress;

    /* How far parsing has come. */
    size_t next_piece;
    size_t next_byte;
    pm_chat chat;

    /* The current record, and what it points into. */
    pm_record record;
    pm_buffer id;
    pm_buffer text;
    pm_buffer tokens;
    char message[256];
    pm_error problem;
};

#endif
