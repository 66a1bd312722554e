#include "serve/routes.h"

#include <stdlib.h>

/* The worker touches only `body`, `reply` and `status`, and nothing once it has fired `scored`. */
typedef struct detection {
    task task;
    scorer *scorers;
    http_server *server;
    struct evhttp_request *request;
    struct event *scored;
    pm_slice body;
    pm_buffer reply;
    int status;
} detection;

static void score(task *self, size_t worker)
{
    detection *job = (detection *)self;
    job->status = scorer_answer(&job->scorers[worker], job->body, &job->reply);
    pm_buffer_puts(&job->reply, "\n");
    event_active(job->scored, 0, 0);
}

static void on_scored(int unused, short what, void *argument)
{
    (void)unused, (void)what;
    detection *job = argument;
    if (job->reply.failed)
        http_reply_error(job->server, job->request, HTTP_SERVUNAVAIL, "out of memory");
    else
        http_reply(job->server, job->request, job->status, job->reply.data, job->reply.size);
    pm_buffer_free(&job->reply);
    event_free(job->scored);
    free(job);
}

static void start_detection(const service *self, http_server *server,
                            struct evhttp_request *request)
{
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    const size_t size = evbuffer_get_length(input);
    const char *body = size > 0 ? (const char *)evbuffer_pullup(input, -1) : "";
    detection *job = body ? malloc(sizeof *job) : NULL;
    struct event *scored = job ? event_new(self->base, -1, 0, on_scored, job) : NULL;
    if (!scored) {
        free(job);
        http_reply_error(server, request, HTTP_SERVUNAVAIL, "out of memory");
        return;
    }
    *job = (detection){.task.run = score,
                       .scorers = self->scorers,
                       .server = server,
                       .request = request,
                       .scored = scored,
                       .body = {body, size}};
    workers_submit(self->pool, &job->task);
}

void route_request(http_server *server, struct evhttp_request *request, void *user)
{
    static const char healthy[] = "{\"status\":\"ok\"}\n";
    const service *self = user;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const enum evhttp_cmd_type method = evhttp_request_get_command(request);
    const char *authorization =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    const bool is_health = path && strcmp(path, "/health") == 0;
    const bool is_detect = path && strcmp(path, "/detect") == 0;

    if (is_health && (method == EVHTTP_REQ_GET || method == EVHTTP_REQ_HEAD)) {
        http_reply(server, request, HTTP_OK, healthy, strlen(healthy));
    } else if (!access_token_admits(&self->token, authorization)) {
        evhttp_add_header(headers, "WWW-Authenticate", "Bearer");
        http_reply_error(server, request, HTTP_UNAUTHORIZED,
                         "the bearer token is missing or wrong");
    } else if (is_detect && method == EVHTTP_REQ_POST) {
        start_detection(self, server, request);
    } else {
        const bool exists = is_health || is_detect;
        if (exists)
            evhttp_add_header(headers, "Allow", is_detect ? "POST" : "GET, HEAD");
        http_reply_error(server, request, exists ? HTTP_BADMETHOD : HTTP_NOTFOUND,
                         "the routes are POST /detect and GET /health");
    }
}
