#include "serve/http.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_HEADER_KIB = 16, LINGER_SECONDS = 2, MAX_ERROR_SIZE = 256 };

typedef enum phase {
    ACCEPTED,  /* libevent is still setting the connection up. */
    IDLE,      /* Between requests. */
    RECEIVING, /* Part of a request has come. */
    HANDLING,  /* The handler holds the request. This phase alone has no deadline. */
    REPLYING,  /* The reply is on its way out. */
    REFUSING,  /* An error is about to end the connection. */
    LINGERING  /* The error is sent. Input is discarded, lest a reset destroy the reply. */
} phase;

typedef struct connection {
    LIST_ENTRY(connection) link;
    http_server *server;
    phase phase;
    int refusal;                    /* The status to send, when REFUSING. */
    struct event *alarm;            /* Ends the phase. */
    struct bufferevent *stream;     /* Until LINGERING. */
    struct evhttp_connection *http; /* Likewise. */
    struct event *discarder;        /* When LINGERING; owns a copy of the socket. */
} connection;

struct http_server {
    struct event_base *base;
    struct evhttp *http;
    struct evhttp_bound_socket *listener; /* NULL once draining. */
    http_limits limits;
    http_handler *handler;
    void *user;
    LIST_HEAD(, connection) connections;
    size_t num_served;    /* Connections from IDLE to REFUSING. */
    size_t num_lingering; /* Held to the same limit, separately. */
};

static const char *reason_for(int status)
{
    switch (status) {
    case HTTP_OK: return "OK";
    case HTTP_BADREQUEST: return "Bad Request";
    case HTTP_UNAUTHORIZED: return "Unauthorized";
    case HTTP_NOTFOUND: return "Not Found";
    case HTTP_BADMETHOD: return "Method Not Allowed";
    case HTTP_TIMEOUT: return "Request Timeout";
    case HTTP_ENTITYTOOLARGE: return "Content Too Large";
    case HTTP_EXPECTATIONFAILED: return "Expectation Failed";
    case HTTP_UNPROCESSABLE: return "Unprocessable Content";
    case HTTP_NOTIMPLEMENTED: return "Not Implemented";
    case HTTP_SERVUNAVAIL: return "Service Unavailable";
    default: return "Internal Server Error";
    }
}

static void enter(connection *client, phase next)
{
    const int seconds = next == LINGERING ? LINGER_SECONDS : client->server->limits.timeout_seconds;
    client->phase = next;
    evtimer_del(client->alarm);
    if (next == ACCEPTED || next == REFUSING)
        event_active(client->alarm, EV_TIMEOUT, 0); /* Rings before any more input or output. */
    else if (next != HANDLING)
        evtimer_add(client->alarm, &(struct timeval){.tv_sec = seconds});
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

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *argument)
{
    connection *client = argument;
    if (change->n_added == 0 || client->phase == REFUSING)
        return;
    if (evbuffer_get_length(input) > client->server->limits.max_body + 4 * MAX_HEADER_KIB * 1024) {
        client->refusal = HTTP_ENTITYTOOLARGE;
        enter(client, REFUSING);
    } else if (client->phase == IDLE) {
        enter(client, RECEIVING);
    }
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
    if (status >= HTTP_BADREQUEST) {
        client->refusal = (int)status;
        enter(client, REFUSING);
    }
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

static void explain_refusal(const http_limits *limits, int status, char *json, size_t capacity)
{
    if (status == HTTP_ENTITYTOOLARGE)
        snprintf(json, capacity,
                 "{\"error\":\"the body passes the limit of %zu bytes (--max-body), or its chunks "
                 "are malformed\"}\n",
                 limits->max_body);
    else if (status == HTTP_SERVUNAVAIL)
        snprintf(json, capacity,
                 "{\"error\":\"the limit of %zu connections is reached (--max-connections)\"}\n",
                 limits->max_connections);
    else if (status == HTTP_TIMEOUT)
        snprintf(json, capacity,
                 "{\"error\":\"the request took over %d s to arrive (--timeout)\"}\n",
                 limits->timeout_seconds);
    else if (status == HTTP_BADREQUEST)
        snprintf(json, capacity,
                 "{\"error\":\"the request is not HTTP, or its headers pass the limit of %d "
                 "KiB\"}\n",
                 MAX_HEADER_KIB);
    else
        snprintf(json, capacity, "{\"error\":\"%s\"}\n", reason_for(status));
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
    const int copy = server->num_lingering < server->limits.max_connections ? dup(socket) : -1;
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
    char json[MAX_ERROR_SIZE], reply[2 * MAX_ERROR_SIZE];
    explain_refusal(&client->server->limits, status, json, sizeof json);
    const int size = snprintf(reply, sizeof reply,
                              "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n"
                              "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
                              status, reason_for(status), strlen(json), json);
    const int socket = bufferevent_getfd(client->stream);
    if (send(socket, reply, (size_t)size, 0) == size && linger(client, socket)) {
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
    const bool pipelined = evbuffer_get_length(bufferevent_get_input(client->stream)) > 0;
    enter(client, pipelined ? RECEIVING : IDLE);
    if (!pipelined && !client->server->listener &&
        recv(bufferevent_getfd(client->stream), &byte, 1, MSG_PEEK) < 1)
        event_active(client->alarm, EV_TIMEOUT, 0);
}

/* libevent has no hook for a new connection, but makes it the argument of the stream's callbacks.
 */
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
    if (++server->num_served > server->limits.max_connections ||
        !evbuffer_add_cb(bufferevent_get_input(client->stream), on_input, client) ||
        !evbuffer_add_cb(bufferevent_get_output(client->stream), on_output, client))
        refuse(client, HTTP_SERVUNAVAIL);
    else
        await_request(client);
}

static void on_alarm(int unused, short what, void *argument)
{
    (void)unused, (void)what;
    connection *client = argument;
    switch (client->phase) {
    case ACCEPTED: admit(client); break;
    case RECEIVING: refuse(client, HTTP_TIMEOUT); break;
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

static void on_request(struct evhttp_request *request, void *argument)
{
    http_server *server = argument;
    connection *client = sender_of(server, request);
    if (!client) {
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    enter(client, HANDLING);
    bufferevent_disable(client->stream, EV_READ); /* So nothing closes it until the reply. */
    evhttp_request_set_on_complete_cb(request, on_replied, client);
    server->handler(server, request, server->user);
}

void http_reply(http_server *server, struct evhttp_request *request, int status, const char *json,
                size_t size)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD &&
        evbuffer_add(evhttp_request_get_output_buffer(request), json, size) != 0)
        status = HTTP_SERVUNAVAIL;
    evhttp_add_header(headers, "Content-Type", "application/json");
    if (!server->listener)
        evhttp_add_header(headers, "Connection", "close");
    connection *client = sender_of(server, request);
    if (client)
        enter(client, REPLYING);
    evhttp_send_reply(request, status, reason_for(status), NULL);
    /* libevent reads while it replies, and would drop a client that has only finished sending. */
    if (client)
        bufferevent_disable(client->stream, EV_READ);
}

void http_reply_error(http_server *server, struct evhttp_request *request, int status,
                      const char *message)
{
    char json[MAX_ERROR_SIZE];
    snprintf(json, sizeof json, "{\"error\":\"%s\"}\n", message);
    http_reply(server, request, status, json, strlen(json));
}

/* The server */

size_t http_descriptors_needed(const http_limits *limits)
{
    return 2 * limits->max_connections;
}

http_server *http_server_create(struct event_base *base, int listener, const http_limits *limits,
                                http_handler *handler, void *user)
{
    http_server *server = malloc(sizeof *server);
    if (server) {
        *server = (http_server){.base = base, .limits = *limits, .handler = handler, .user = user};
        server->http = evhttp_new(base);
    }
    if (!server || !server->http ||
        !(server->listener = evhttp_accept_socket_with_handle(server->http, listener))) {
        close(listener);
        http_server_destroy(server);
        return NULL;
    }
    evhttp_set_max_headers_size(server->http, MAX_HEADER_KIB * 1024);
    evhttp_set_max_body_size(server->http, (ev_ssize_t)limits->max_body);
    evhttp_set_allowed_methods(server->http, UINT16_MAX); /* The handler decides. */
    evhttp_set_bevcb(server->http, on_accept, server);
    evhttp_set_gencb(server->http, on_request, server);
    return server;
}

void http_server_drain(http_server *server)
{
    if (!server->listener)
        return;
    evhttp_del_accept_socket(server->http, server->listener);
    server->listener = NULL;
    for (connection *client = LIST_FIRST(&server->connections); client;
         client = LIST_NEXT(client, link)) {
        if (client->phase == IDLE)
            await_request(client);
    }
    stop_if_drained(server);
}

void http_server_destroy(http_server *server)
{
    if (server && server->http)
        evhttp_free(server->http);
    free(server);
}
