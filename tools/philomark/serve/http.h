/* An HTTP server on libevent, with limits and deadlines. Every error is JSON. */
#ifndef PM_SERVE_HTTP_H
#define PM_SERVE_HTTP_H

#include "base/bytes.h"

#include <philomark/status.h>

#include <event2/http.h>

/* The statuses that libevent has no name for. */
enum {
    PM_HTTP_UNAUTHORIZED = 401,
    PM_HTTP_FORBIDDEN = 403,
    PM_HTTP_TIMEOUT = 408,
    PM_HTTP_UNPROCESSABLE = 422
};

typedef struct pm_http_request {
    const char *method, *path, *query;
    const char *authorization, *origin; /* The values of these headers, or NULL. */
    pm_slice body;
    size_t max_body; /* The service's limit. */
} pm_http_request;

/* It starts as an empty 200, and is JSON unless it is given a Content-Type. */
typedef struct pm_http_reply {
    int status;
    struct evkeyvalq *headers;
    pm_buffer body; /* If it has failed, the client gets a 503. */
} pm_http_reply;

typedef struct pm_http_service {
    /* Answers at once, on the thread that serves all connections, or returns false for `work`. */
    bool (*route)(void *user, const pm_http_request *request, pm_http_reply *reply);
    /* Answers on one of the workers, which count from 0. */
    void (*work)(void *user, size_t worker, const pm_http_request *request, pm_http_reply *reply);
    void *user;
    size_t num_workers, max_body, max_connections;
    int timeout_seconds; /* Each for idling, for sending a request and for reading a reply. */
} pm_http_service;

/* Copies the name and the value. If memory runs out, the reply fails. */
void pm_http_add_header(pm_http_reply *reply, const char *name, const char *value);

/* Makes `reply` an error: {"error": cause}. */
__attribute__((format(printf, 3, 4))) void pm_http_fail(pm_http_reply *reply, int status,
                                                        const char *format, ...);

/*
 * Takes over a listening socket, and announces `url`. Returns after SIGTERM or SIGINT, once the
 * requests under way are answered.
 */
pm_status pm_http_serve(const pm_http_service *service, int socket, const char *url,
                        pm_error *error);

#endif
