/* Cutting one file into records, without parsing them. */
#ifndef PM_INPUT_CUTTER_H
#define PM_INPUT_CUTTER_H

#include "input/csv.h"
#include "input/inputs.h"
#include "input/stream.h"

/* One record as it was cut. */
typedef struct pm_piece {
    const char *source;
    uint64_t number;
    uint64_t line;
    size_t size;
    pm_format format; /* PM_FORMAT_AUTO if the bytes are no record, but the words of a problem. */
    pm_table table;   /* For CSV and TSV. */
} pm_piece;

typedef struct pm_cutter {
    const pm_corpus_options *options;
    const pm_input *input;
    int descriptor;
    pm_stream *stream;

    pm_buffer window; /* The part of the file that is in memory. */
    size_t start;     /* Where in the window the bytes that are not yet cut begin. */
    bool ended;       /* The window holds the end of the file. */
    bool finished;    /* Every record has been cut. */

    uint64_t number;
    uint64_t line;
    char line_end; /* LF; CR in a file that has no other. */
    pm_format format;
    pm_table table;
    pm_buffer header; /* To pass over its repeats, in files that were joined. */
    bool in_array;
    bool arrays_are_chats; /* Each array at the top is then one record. */
} pm_cutter;

/* Never fails: a file that cannot be read yields one problem. */
void pm_cutter_open(pm_cutter *cutter, const pm_input *input, const pm_corpus_options *options);
void pm_cutter_close(pm_cutter *cutter);

/* Appends the next record to `out`, or returns false at the end of the file. */
bool pm_cutter_next(pm_cutter *cutter, pm_piece *piece, pm_buffer *out);

/* Whether the next record might have to wait for the writer of a pipe. */
bool pm_cutter_may_block(const pm_cutter *cutter);

#endif
