/* What each request gets. Scoring goes to a worker, and its reply comes back to the event loop. */
#ifndef PM_SERVE_ROUTES_H
#define PM_SERVE_ROUTES_H

#include "serve/access.h"
#include "serve/http.h"
#include "serve/scoring.h"
#include "serve/workers.h"

typedef struct service {
    struct event_base *base; /* Made thread-safe. */
    access_token token;
    workers *pool;
    scorer *scorers; /* One for each worker. */
} service;

/* An http_handler whose `user` is the service. */
void route_request(http_server *server, struct evhttp_request *request, void *user);

#endif
