/*
 * Where a request ends. libevent 2.1 departs from RFC 9112 on that: it reads no body after HEAD,
 * believes the first of two lengths, and refuses chunk extensions. A body could then pass for a
 * request. So each line is checked here, and mended in place, before libevent reads it.
 */
#ifndef PM_SERVE_FRAMING_H
#define PM_SERVE_FRAMING_H

#include <event2/buffer.h>
#include <stdbool.h>
#include <stdint.h>

enum { PM_MAX_HEAD_KIB = 16 };

/* One request's progress. It starts zeroed but for `unchecked`. */
typedef struct pm_framing {
    size_t unchecked; /* Bytes at the end of the input. The caller adds those that arrive. */
    enum { PM_AT_METHOD, PM_AT_HEADER, PM_AT_CHUNK, PM_AT_TRAILER, PM_AT_END } place;
    char method[8]; /* Cut to fit. libevent sees GET in its place. */
    uint64_t length, chunk_left;
    bool has_length, is_chunked;
    bool may_fold; /* The next line may continue the last. */
} pm_framing;

/* Checks the lines that have arrived, up to the request's end. Returns 0, or an error's status. */
int pm_framing_check(pm_framing *framing, struct evbuffer *input);

#endif
