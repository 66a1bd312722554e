/* The streams of one file that have begun and not yet ended, and sorting chunks into them. */
#ifndef PM_INPUT_LOGS_OPEN_STREAMS_H
#define PM_INPUT_LOGS_OPEN_STREAMS_H

#include "input/logs/stream.h"

/* Past either of these, the stream that has waited longest for a chunk is closed early. */
enum { PM_MAX_OPEN_STREAMS = 4096, PM_MAX_OPEN_BYTES = 64 << 20 };

/* What the user should hear of. */
enum {
    PM_STREAMS_JOINED = 1 << 0,
    PM_STREAMS_WITHOUT_IDS = 1 << 1,
    PM_STREAMS_CUT_OFF = 1 << 2,
    PM_STREAMS_IN_DOUBT = 1 << 3,
    PM_STREAMS_PAST_THE_END = 1 << 4,
};

typedef struct pm_open_stream {
    pm_reply_stream stream;
    pm_buffer key;  /* Its id, or else its origin; then the path of its message. */
    size_t id_size; /* 0 if it has none. */
    uint64_t key_hash;
    uint64_t first_line, first_chunk, last_chunk;
    uint32_t signs; /* Of its first chunk. */
} pm_open_stream;

/* Starts zeroed but for `close`. */
typedef struct pm_open_streams {
    /* Hears of each stream as it ends. */
    void (*close)(void *user, const pm_reply_stream *stream, uint64_t first_line);
    void *user;

    PM_ARRAY(pm_open_stream *) open; /* In the order that they began. */
    size_t bytes;
    uint64_t n_chunks;
    uint64_t last_reply_chunk; /* Where the latest stream of items began. */
    size_t n_awaiting_done;    /* Replies that have begun, less the [DONE]s that came. */
    bool was_interrupted;      /* A stream with no id began while another was open. */
    uint64_t last_ended;       /* The hash of the key of the stream that ended last. */
    uint64_t *closed_early;    /* Hashes of keys, each in a place that it picks. Or NULL. */
    pm_buffer key;
    uint32_t notes;
    bool failed; /* Memory ran out. */
} pm_open_streams;

/* A record that may be a chunk. */
typedef struct pm_chunk {
    const pm_log *log;
    pm_slice id; /* JSON; absent if it has none of its own, as Anthropic's events do not. */
    bool ignores_ids;
    uint64_t line;
    pm_slice group; /* JSON, or absent. */
} pm_chunk;

/* Adds each of its messages to its stream, and closes those that it ends. */
void pm_open_streams_add(pm_open_streams *streams, pm_chunk chunk);

/* Whether any of its messages belongs to an open stream. */
bool pm_open_streams_await(pm_open_streams *streams, pm_chunk chunk);

/*
 * Takes the event that ends a stream of items, and returns whether any were open. If the event
 * repeats them, they get no results of their own.
 */
bool pm_open_streams_sum_up(pm_open_streams *streams, const pm_log *reply);

/* Takes a [DONE], which says that some stream has ended but not which. */
void pm_open_streams_done(pm_open_streams *streams);

/* Closes all, as the file has ended. */
void pm_open_streams_cut_off(pm_open_streams *streams);
void pm_open_streams_free(pm_open_streams *streams);

#endif
