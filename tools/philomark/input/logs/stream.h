/* What the chunks of one stream have brought so far. */
#ifndef PM_INPUT_LOGS_STREAM_H
#define PM_INPUT_LOGS_STREAM_H

#include "input/logs/log.h"

enum { PM_MAX_STREAM_TEXTS = 1024 };

/* One text of a stream: its answer, its reasoning or a call. */
typedef struct pm_reply_stream_text {
    pm_writing writing;
    pm_buffer path;
    pm_buffer value; /* JSON. A string keeps its escapes, as a character may span two chunks. */
    uint64_t first_chunk;
} pm_reply_stream_text;

/* Starts zeroed. */
typedef struct pm_reply_stream {
    pm_buffer id;    /* JSON, for the results; or empty. */
    pm_buffer group; /* Likewise. A list if its chunks disagree. */
    PM_ARRAY(pm_reply_stream_text) texts;
    uint64_t n_chunks;
    size_t next_call; /* A number that no call has yet. */
    size_t bytes;     /* About how much it holds. */
    bool failed;      /* Memory ran out. */
} pm_reply_stream;

void pm_reply_stream_free(pm_reply_stream *stream);

/* Adds the pieces of one message of a chunk. False if it now has too many texts to go on. */
bool pm_reply_stream_add(pm_reply_stream *stream, const pm_log *chunk, const pm_log_piece *pieces,
                         size_t count);

/* Takes the value of a chunk's group field, which may be missing. */
void pm_reply_stream_note_group(pm_reply_stream *stream, pm_slice value);

/* Adds an error result, such as PM_WRITING_SPLIT, for the message at `path`. */
void pm_reply_stream_add_fault(pm_reply_stream *stream, pm_writing fault, pm_slice path);

/* Appends the stream as a record. False, with nothing appended, if it has nothing to score. */
bool pm_reply_stream_pack(const pm_reply_stream *stream, pm_buffer *out);

/* Replaces the log with that of such a record. Returns its group. */
pm_slice pm_reply_stream_unpack(pm_slice packed, pm_log *log);

#endif
