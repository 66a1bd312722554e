#include "serve/http.h"

#include "base/error.h"
#include "base/json_write.h"
#include "cli/cli.h"
#include "serve/framing.h"
#include "serve/workers.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/thread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LINGER_SECONDS = 2, SPARE_DESCRIPTORS = 32 };

typedef enum phase {
    ACCEPTED,  /* libevent is still setting the connection up. */
    IDLE,      /* Between requests. */
    RECEIVING, /* Part of a request has come. */
    HANDLING,  /* A worker has the request. This phase alone has no deadline. */
    REPLYING,  /* The reply is on its way out. */
    REFUSING,  /* An error is about to end the connection. */
    LINGERING  /* The error is sent. Input is discarded, lest a reset destroy the reply. */
} phase;

typedef struct http_server http_server;

typedef struct connection {
    pm_task task;
    LIST_ENTRY(connection) link;
    http_server *server;
    phase phase;
    int refusal;                    /* The status to send, when REFUSING. */
    struct event *alarm;            /* Ends the phase. */
    struct bufferevent *stream;     /* Until LINGERING. */
    struct evhttp_connection *http; /* Likewise. */
    struct event *discarder;        /* When LINGERING; owns a copy of the socket. */
    pm_framing framing;
    struct evhttp_request *request; /* These three are the worker's, when HANDLING. */
    pm_http_request asked;
    pm_http_reply reply;
} connection;

struct http_server {
    struct event_base *base;
    struct evhttp *http;
    struct evhttp_bound_socket *listener; /* NULL once draining. */
    struct event *on_term, *on_interrupt;
    const pm_http_service *service;
    pm_workers *workers;
    LIST_HEAD(, connection) connections;
    size_t num_served;    /* Connections from IDLE to REFUSING. */
    size_t num_lingering; /* Held to the same limit, separately. */
};

void pm_http_add_header(pm_http_reply *reply, const char *name, const char *value)
{
    if (evhttp_add_header(reply->headers, name, value) != 0)
        reply->body.failed = true;
}

void pm_http_fail(pm_http_reply *reply, int status, const char *format, ...)
{
    pm_error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);

    reply->status = status;
    pm_buffer_free(&reply->body);
    pm_json_writer json = {.out = &reply->body};
    pm_json_open(&json, NULL, '{');
    pm_json_put_string(&json, "error", cause.message);
    pm_json_close(&json, '}');
}

static void enter(connection *client, phase next)
{
    const int seconds =
        next == LINGERING ? LINGER_SECONDS : client->server->service->timeout_seconds;
    client->phase = next;
    evtimer_del(client->alarm);
    if (next == ACCEPTED || next == REFUSING)
        event_active(client->alarm, EV_TIMEOUT, 0); /* Rings before any more input or output. */
    else if (next != HANDLING)
        evtimer_add(client->alarm, &(struct timeval){.tv_sec = seconds});
}

/* For libevent's callbacks, inside which the connection must not be freed. */
static void refuse_soon(connection *client, int status)
{
    client->refusal = status;
    enter(client, REFUSING);
}

static void stop_if_drained(http_server *server)
{
    if (!server->listener && LIST_EMPTY(&server->connections))
        event_base_loopexit(server->base, NULL);
}

static void forget(connection *client)
{
    http_server *server = client->server;
    if (client->discarder) {
        const int socket = event_get_fd(client->discarder);
        event_free(client->discarder);
        close(socket);
        server->num_lingering--;
    }
    event_free(client->alarm);
    LIST_REMOVE(client, link);
    free(client);
    stop_if_drained(server);
}

/* Watching the bytes that pass */

/* Runs before libevent reads the input. Of a refused request, it is left nothing to read. */
static void check_input(connection *client, struct evbuffer *input)
{
    const size_t limit = client->server->service->max_body + ((size_t)4 * PM_MAX_HEAD_KIB << 10);
    if (client->phase != REFUSING)
        client->refusal = evbuffer_get_length(input) > limit
                              ? HTTP_ENTITYTOOLARGE
                              : pm_framing_check(&client->framing, input);
    if (client->refusal) {
        evbuffer_drain(input, evbuffer_get_length(input));
        enter(client, REFUSING);
    } else if (client->phase == IDLE && evbuffer_get_length(input) > 0) {
        enter(client, RECEIVING);
    }
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *argument)
{
    connection *client = argument;
    client->framing.unchecked += change->n_added;
    if (change->n_added > 0)
        check_input(client, input);
}

/* libevent answers a request that it cannot read with a web page. Send ours in its place. */
static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change,
                      void *argument)
{
    connection *client = argument;
    struct evbuffer_iovec first;
    if (client->phase != RECEIVING || change->orig_size != 0 ||
        evbuffer_peek(output, -1, NULL, &first, 1) < 1)
        return;
    const char *space = memchr(first.iov_base, ' ', first.iov_len);
    const long status = space ? strtol(space, NULL, 10) : 0;
    if (status >= HTTP_BADREQUEST)
        refuse_soon(client, (int)status);
}

static void stop_watching(connection *client)
{
    evbuffer_remove_cb(bufferevent_get_input(client->stream), on_input, client);
    evbuffer_remove_cb(bufferevent_get_output(client->stream), on_output, client);
    evhttp_connection_set_closecb(client->http, NULL, NULL);
    client->server->num_served--;
}

static void on_close(struct evhttp_connection *http, void *argument)
{
    (void)http;
    stop_watching(argument);
    forget(argument);
}

/* Refusing */

/* Returns the reason for the status line. */
static const char *explain_refusal(const pm_http_service *service, int status, pm_http_reply *reply)
{
    switch (status) {
    case PM_HTTP_TIMEOUT:
        pm_http_fail(reply, status, "the request took over %d s to arrive (--timeout)",
                     service->timeout_seconds);
        return "Request Timeout";
    case HTTP_ENTITYTOOLARGE:
        pm_http_fail(
            reply, status,
            "the body passes the limit of %zu bytes (--max-body), or its chunks are malformed",
            service->max_body);
        return "Content Too Large";
    case HTTP_EXPECTATIONFAILED:
        pm_http_fail(reply, status, "Expect can only be 100-continue");
        return "Expectation Failed";
    case HTTP_SERVUNAVAIL:
        pm_http_fail(
            reply, status,
            "the limit of %zu connections is reached (--max-connections), or memory ran out",
            service->max_connections);
        return "Service Unavailable";
    default:
        pm_http_fail(reply, HTTP_BADREQUEST,
                     "the request is not HTTP, its length is in doubt, or its headers pass the "
                     "limit of %d KiB",
                     PM_MAX_HEAD_KIB);
        return "Bad Request";
    }
}

static void on_discard(int socket, short what, void *argument)
{
    (void)what;
    char ignored[65536];
    const ssize_t size = recv(socket, ignored, sizeof ignored, 0);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        forget(argument);
}

static bool linger(connection *client, int socket)
{
    http_server *server = client->server;
    const int copy = server->num_lingering < server->service->max_connections ? dup(socket) : -1;
    if (copy < 0)
        return false;
    client->discarder = event_new(server->base, copy, EV_READ | EV_PERSIST, on_discard, client);
    if (!client->discarder) {
        close(copy);
        return false;
    }
    server->num_lingering++;
    shutdown(copy, SHUT_WR);
    event_add(client->discarder, NULL);
    enter(client, LINGERING);
    return true;
}

/* Sends an error past libevent, and ends the connection. So short a reply fits in one send. */
static void refuse(connection *client, int status)
{
    pm_http_reply reply = {0};
    const char *reason = explain_refusal(client->server->service, status, &reply);
    const pm_slice json = pm_buffer_slice(&reply.body);
    char bytes[512];
    const int size = snprintf(bytes, sizeof bytes,
                              "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n"
                              "Content-Length: %zu\r\nConnection: close\r\n\r\n%.*s\n",
                              reply.status, reason, json.size + 1, (int)json.size, json.data);
    pm_buffer_free(&reply.body);
    const int socket = bufferevent_getfd(client->stream);
    if (send(socket, bytes, (size_t)size, 0) == size && linger(client, socket)) {
        stop_watching(client);
        struct evhttp_connection *http = client->http;
        client->http = NULL;
        evhttp_connection_free(http);
    } else {
        evhttp_connection_free(client->http);
    }
}

/* The life of a connection */

/* Waits for a request; but a draining server waits only if one has begun to arrive. */
static void await_request(connection *client)
{
    char byte;
    struct evbuffer *input = bufferevent_get_input(client->stream);
    client->framing = (pm_framing){.unchecked = evbuffer_get_length(input)};
    enter(client, IDLE);
    check_input(client, input);
    if (client->phase == IDLE && !client->server->listener &&
        recv(bufferevent_getfd(client->stream), &byte, 1, MSG_PEEK) < 1)
        event_active(client->alarm, EV_TIMEOUT, 0);
}

/* libevent has no hook for a new connection, but passes it to the stream's callbacks. */
static void admit(connection *client)
{
    http_server *server = client->server;
    void *http = NULL;
    bufferevent_getcb(client->stream, NULL, NULL, NULL, &http);
    bufferevent_decref(client->stream);
    if (!http) {
        forget(client);
        return;
    }
    client->http = http;
    evhttp_connection_set_closecb(http, on_close, client);
    if (++server->num_served > server->service->max_connections ||
        !evbuffer_add_cb(bufferevent_get_input(client->stream), on_input, client) ||
        !evbuffer_add_cb(bufferevent_get_output(client->stream), on_output, client))
        refuse(client, HTTP_SERVUNAVAIL);
    else
        await_request(client);
}

static void send_reply(connection *client)
{
    pm_http_reply *reply = &client->reply;
    struct evbuffer *output = evhttp_request_get_output_buffer(client->request);
    pm_buffer_puts(&reply->body, "\n");
    char length[24];
    snprintf(length, sizeof length, "%zu", reply->body.size);
    const bool is_whole =
        !reply->body.failed && (strcmp(client->framing.method, "HEAD") == 0 ||
                                evbuffer_add(output, reply->body.data, reply->body.size) == 0);
    pm_buffer_free(&reply->body);
    if (!is_whole) {
        refuse_soon(client, HTTP_SERVUNAVAIL);
        return;
    }
    if (!evhttp_find_header(reply->headers, "Content-Type"))
        evhttp_add_header(reply->headers, "Content-Type", "application/json");
    evhttp_add_header(reply->headers, "Content-Length", length);
    if (!client->server->listener)
        evhttp_add_header(reply->headers, "Connection", "close");
    enter(client, REPLYING);
    evhttp_send_reply(client->request, reply->status,
                      reply->status == PM_HTTP_UNPROCESSABLE ? "Unprocessable Content" : NULL,
                      NULL);
    /* libevent reads while it replies, and would drop a client that has only finished sending. */
    bufferevent_disable(client->stream, EV_READ);
}

static void on_alarm(int unused, short what, void *argument)
{
    (void)unused, (void)what;
    connection *client = argument;
    switch (client->phase) {
    case ACCEPTED: admit(client); break;
    case RECEIVING: refuse(client, PM_HTTP_TIMEOUT); break;
    case HANDLING: send_reply(client); break;
    case REFUSING: refuse(client, client->refusal); break;
    case LINGERING: forget(client); break;
    default: evhttp_connection_free(client->http);
    }
}

static struct bufferevent *on_accept(struct event_base *base, void *argument)
{
    connection *client = calloc(1, sizeof *client);
    if (client && (client->alarm = evtimer_new(base, on_alarm, client)) &&
        (client->stream = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE))) {
        client->server = argument;
        LIST_INSERT_HEAD(&client->server->connections, client, link);
        bufferevent_incref(client->stream); /* Until `admit`, whatever becomes of the connection. */
        enter(client, ACCEPTED);
        return client->stream;
    }
    if (client && client->alarm)
        event_free(client->alarm);
    free(client);
    return NULL;
}

/* NULL if the client has gone, or if there was no memory to track it. */
static connection *sender_of(http_server *server, struct evhttp_request *request)
{
    const struct evhttp_connection *http = evhttp_request_get_connection(request);
    connection *client = http ? LIST_FIRST(&server->connections) : NULL;
    while (client && client->http != http)
        client = LIST_NEXT(client, link);
    return client;
}

static void on_replied(struct evhttp_request *request, void *argument)
{
    (void)request;
    await_request(argument);
}

static void work(pm_task *task, size_t worker)
{
    connection *client = (connection *)task;
    const pm_http_service *service = client->server->service;
    service->work(service->user, worker, &client->asked, &client->reply);
    event_active(client->alarm, EV_TIMEOUT, 0);
}

static void on_request(struct evhttp_request *request, void *argument)
{
    http_server *server = argument;
    connection *client = sender_of(server, request);
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    const size_t size = evbuffer_get_length(body);
    const char *bytes = size > 0 ? (const char *)evbuffer_pullup(body, -1) : "";
    if (!client || !bytes) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    if (client->framing.place != PM_AT_END) { /* libevent has stopped short. */
        refuse_soon(client, HTTP_BADREQUEST);
        return;
    }
    client->task.run = work;
    client->request = request;
    client->reply =
        (pm_http_reply){.status = HTTP_OK, .headers = evhttp_request_get_output_headers(request)};
    enter(client, HANDLING);
    bufferevent_disable(client->stream, EV_READ | EV_WRITE); /* So nothing closes it meanwhile. */
    evhttp_request_set_on_complete_cb(request, on_replied, client);

    const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(uri), *query = evhttp_uri_get_query(uri);
    client->asked = (pm_http_request){.method = client->framing.method,
                                      .path = path ? path : "",
                                      .query = query ? query : "",
                                      .authorization = evhttp_find_header(headers, "Authorization"),
                                      .origin = evhttp_find_header(headers, "Origin"),
                                      .body = {bytes, size},
                                      .max_body = server->service->max_body};
    if (server->service->route(server->service->user, &client->asked, &client->reply))
        send_reply(client);
    else
        pm_workers_submit(server->workers, &client->task);
}

/* The server */

/* Removing the events brings back the signals' usual effect, so a second one ends the process. */
static void on_signal(int signal, short what, void *argument)
{
    (void)signal, (void)what;
    http_server *server = argument;
    event_del(server->on_term);
    event_del(server->on_interrupt);
    evhttp_del_accept_socket(server->http, server->listener);
    server->listener = NULL;
    for (connection *client = LIST_FIRST(&server->connections); client;
         client = LIST_NEXT(client, link)) {
        if (client->phase == IDLE)
            await_request(client);
    }
    stop_if_drained(server);
}

/* As many connections again may be lingering. */
static pm_status reserve_descriptors(size_t max_connections, pm_error *error)
{
    const size_t needed = 2 * max_connections + SPARE_DESCRIPTORS;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= needed ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){needed, files.rlim_max}) == 0)
        return PM_OK;
    return PM_FAIL(
        error, PM_ERR_LIMIT,
        "%zu connections need %zu open files; lower --max-connections or raise ulimit -n",
        max_connections, needed);
}

static pm_status run(http_server *server, int socket, const char *url, pm_error *error)
{
    PM_TRY(reserve_descriptors(server->service->max_connections, error));
    if (evthread_use_pthreads() != 0 || !(server->base = event_base_new()) ||
        !(server->on_term = evsignal_new(server->base, SIGTERM, on_signal, server)) ||
        !(server->on_interrupt = evsignal_new(server->base, SIGINT, on_signal, server)) ||
        event_add(server->on_term, NULL) != 0 || event_add(server->on_interrupt, NULL) != 0 ||
        !(server->workers = pm_workers_start(server->service->num_workers)) ||
        !(server->http = evhttp_new(server->base)) ||
        !(server->listener = evhttp_accept_socket_with_handle(server->http, socket)))
        return PM_FAIL(error, PM_ERR_MEMORY, "out of memory or threads for the server");
    evhttp_set_max_headers_size(server->http, PM_MAX_HEAD_KIB << 10);
    evhttp_set_max_body_size(server->http, (ev_ssize_t)server->service->max_body);
    evhttp_set_bevcb(server->http, on_accept, server);
    evhttp_set_gencb(server->http, on_request, server);

    pm_cli_note("listening on %s", url);
    /* While every request is with a worker, a draining loop has no event to wait for. */
    if (event_base_loop(server->base, EVLOOP_NO_EXIT_ON_EMPTY) < 0)
        return PM_FAIL(error, PM_ERR_IO, "the event loop failed");
    return PM_OK;
}

pm_status pm_http_serve(const pm_http_service *service, int socket, const char *url,
                        pm_error *error)
{
    http_server server = {.service = service};
    const pm_status status = run(&server, socket, url, error);
    pm_workers_stop(server.workers);
    if (server.http)
        evhttp_free(server.http);
    if (server.on_term)
        event_free(server.on_term);
    if (server.on_interrupt)
        event_free(server.on_interrupt);
    if (server.base)
        event_base_free(server.base);
    return status;
}
