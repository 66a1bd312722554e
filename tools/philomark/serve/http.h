/*
 * libevent's HTTP server, with what its 2.1 series lacks: a limit on connections, deadlines that
 * a trickle of bytes cannot extend, errors in JSON, and a shutdown that finishes its requests.
 *
 * Every call is for the thread that runs the event loop.
 */
#ifndef PM_SERVE_HTTP_H
#define PM_SERVE_HTTP_H

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>

enum { HTTP_UNAUTHORIZED = 401, HTTP_TIMEOUT = 408, HTTP_UNPROCESSABLE = 422 };

typedef struct http_limits {
    size_t max_body;
    size_t max_connections;
    int timeout_seconds; /* Each for idling, for sending a request and for reading a reply. */
} http_limits;

typedef struct http_server http_server;

/* Receives a complete request, which must get exactly one reply, at once or later. */
typedef void http_handler(http_server *server, struct evhttp_request *request, void *user);

/* Takes over the listening socket. Returns NULL if memory ran out. */
http_server *http_server_create(struct event_base *base, int listener, const http_limits *limits,
                                http_handler *handler, void *user);
void http_server_destroy(http_server *server);

/* The most descriptors that a server with these limits holds for its clients. */
size_t http_descriptors_needed(const http_limits *limits);

/* Stops listening, and ends the event loop once every request under way has its reply. */
void http_server_drain(http_server *server);

void http_reply(http_server *server, struct evhttp_request *request, int status, const char *json,
                size_t size);

/* Replies {"error": message}. The message must need no escaping in JSON. */
void http_reply_error(http_server *server, struct evhttp_request *request, int status,
                      const char *message);

#endif
