/* Finding what the model wrote in one record of a log, by walking the table of shapes. */
#ifndef PM_INPUT_LOGS_LOG_H
#define PM_INPUT_LOGS_LOG_H

#include "base/array.h"
#include "input/logs/members.h"

#define PM_NO_NUMBER SIZE_MAX

/* A message of the model's, or a reply in a chunk. */
typedef struct pm_log_message {
    size_t path_start, path_end; /* In the log's `paths`. */
    uint32_t signs;              /* Its own, and those of the record around it. */
    pm_slice id;                 /* A JSON value, or absent. */
} pm_log_message;

/* One value that the model wrote. Those with the same path make up one text. */
typedef struct pm_log_piece {
    size_t message;
    pm_writing writing;
    pm_slice label; /* With `number`, what follows the message's path. May be empty. */
    size_t number;
    pm_slice value; /* JSON. */
} pm_log_piece;

/* Starts zeroed, and can be used again. It points into the record that it was read from. */
typedef struct pm_log {
    PM_ARRAY(pm_log_message) messages;
    PM_ARRAY(pm_log_piece) pieces; /* In the order of their results. */
    pm_buffer paths;
    pm_buffer path; /* Of the object being read. */

    uint32_t signs;                /* Of the record, and of the wrappers in it. */
    pm_slice slots[PM_SLOT_COUNT]; /* Likewise, and the innermost counts. */
    const char *first_member;      /* The record's first that gave a piece; or NULL. */
    bool has_speaker;              /* Some message was read, the model's or not. */
    bool awaits_reply;             /* The latest was not the model's. */
    bool failed;                   /* Memory ran out. */
} pm_log;

typedef struct pm_log_query {
    const char *prefix; /* The path of the value that is read; may be empty. */
    pm_slice tokens_field;
    bool is_chunk; /* Then a choice's path has its index, and the shortest text may matter. */
    const pm_members *members; /* The record's, if the caller has gathered them; or NULL. */
} pm_log_query;

void pm_log_clear(pm_log *log);
void pm_log_free(pm_log *log);

/* Replaces the log with that of a checked value: a record, or a list of messages. */
void pm_log_read(pm_log *log, pm_slice json, pm_log_query query);

/* Whether the log is surely of one chunk of a stream. */
bool pm_log_is_chunk(const pm_log *log);

/* Whether a message that has these signs, and all that are around it, is such a chunk. */
bool pm_signs_mean_chunk(uint32_t signs);

static inline pm_slice pm_log_message_path(const pm_log *log, const pm_log_message *message)
{
    return pm_slice_part(pm_buffer_slice(&log->paths), message->path_start, message->path_end);
}

/* Writes to an empty buffer the path of a piece's result, such as `choices.0.tool_calls.1`. */
void pm_log_write_path(const pm_log *log, const pm_log_piece *piece, pm_buffer *out);

#endif
