/* `philomark serve`: reads its options, sets the server up, and runs it until a signal. */
#include "serve/routes.h"

#include "base/error.h"
#include "cli/cli.h"
#include "commands.h"

#include <event2/thread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { SPARE_DESCRIPTORS = 32, NUM_SIGNALS = 2 };

typedef struct settings {
    const char *config, *tokenizer, *host, *token_file;
    uint64_t port, threads, max_body, max_connections, timeout;
    bool spans, verdicts_only;
} settings;

typedef struct program {
    service service;
    size_t num_scorers;
    http_server *server;
    struct event *signals[NUM_SIGNALS];
} program;

static settings read_settings(int argc, char **argv)
{
    settings given = {.host = "127.0.0.1",
                      .port = 8000,
                      .max_body = 8 << 20,
                      .max_connections = 256,
                      .timeout = 30};
    const pm_option options[] = {
        PM_OPTION_CONFIG(&given.config),
        PM_OPTION_TOKENIZER(&given.tokenizer),
        {"host", 0, "ADDRESS", "where to listen (default: 127.0.0.1)", .text = &given.host},
        {"port", 0, "N", "the port (default: 8000; 0: any that is free)", .number = &given.port,
         .max = UINT16_MAX},
        {"token-file", 0, "FILE", "require this bearer token; a must beyond the loopback address",
         .text = &given.token_file},
        {"verdicts-only", 0, NULL, "give no scores, which help a forger",
         .flag = &given.verdicts_only},
        {"spans", 0, NULL, "look for marked passages too", .flag = &given.spans},
        PM_OPTION_THREADS(&given.threads),
        {"max-body", 0, "SIZE", "the largest request body (default: 8M)", .number = &given.max_body,
         .min = 1, .max = 1 << 30, .is_size = true},
        {"max-connections", 0, "N", "the most that are open at once (default: 256)",
         .number = &given.max_connections, .min = 1, .max = 16384},
        {"timeout", 0, "SECONDS", "how long a client may idle, send or read (default: 30)",
         .number = &given.timeout, .min = 1, .max = 86400},
        {0}};
    const pm_usage usage = {
        .synopsis = "serve [OPTION...]",
        .description = "Serves detection over HTTP. POST /detect takes {\"text\": ...}, "
                       "{\"token_ids\": [...]}\nor an array of them; GET /health answers while the "
                       "server is up.",
        .options = options};
    pm_cli_parse(&usage, argc, argv);
    given.threads = pm_cli_threads(given.threads);
    return given;
}

static pm_status out_of_resources(pm_error *error)
{
    return PM_FAIL(error, PM_ERR_MEMORY, "out of memory or threads for the server");
}

/* Every client is given the token, and with a key could forge the mark. */
static pm_status check_token_is_no_key(const access_token *token, const pm_config *config,
                                       const char *config_path, pm_error *error)
{
    pm_buffer paths = {0};
    pm_status status = pm_cli_config_files(config, config_path, &paths, error);
    for (size_t at = 0; status == PM_OK && at < paths.size; at += strlen(paths.data + at) + 1) {
        if (access_token_is_in(token, paths.data + at))
            status = PM_FAIL(error, PM_ERR_KEY,
                             "--token-file holds the watermark's own secret, with which clients "
                             "could forge the mark; 'philomark keygen FILE' makes another");
    }
    pm_buffer_free(&paths);
    return status;
}

static pm_status create_scorers(program *self, const settings *given, pm_error *error)
{
    scorer *scorers = self->service.scorers = calloc(given->threads, sizeof *scorers);
    if (!scorers)
        return out_of_resources(error);
    self->num_scorers = given->threads;

    pm_config *config;
    PM_TRY(pm_cli_load_config(given->config, given->tokenizer, &config, error));
    pm_status status = check_token_is_no_key(&self->service.token, config, given->config, error);
    if (status == PM_OK)
        status = pm_text_detector_create(config, &scorers[0].detector, error);
    pm_config_destroy(config);
    for (size_t i = 0; i < self->num_scorers && status == PM_OK; i++) {
        scorers[i].spans = given->spans;
        scorers[i].verdicts_only = given->verdicts_only;
        if (i > 0)
            status = pm_text_detector_clone(scorers[0].detector, &scorers[i].detector, error);
    }
    return status;
}

static pm_status reserve_descriptors(const http_limits *limits, pm_error *error)
{
    const size_t needed = http_descriptors_needed(limits) + SPARE_DESCRIPTORS;
    struct rlimit allowed;
    if (getrlimit(RLIMIT_NOFILE, &allowed) != 0 || allowed.rlim_cur >= needed)
        return PM_OK;
    allowed.rlim_cur = needed;
    if (setrlimit(RLIMIT_NOFILE, &allowed) == 0)
        return PM_OK;
    return PM_FAIL(
        error, PM_ERR_LIMIT,
        "%zu connections need %zu open files; lower --max-connections or raise ulimit -n",
        limits->max_connections, needed);
}

/* Removing the events brings back the signals' usual effect, so a second one ends the process. */
static void on_signal(int signal, short what, void *argument)
{
    (void)signal, (void)what;
    program *self = argument;
    for (size_t i = 0; i < NUM_SIGNALS; i++)
        event_del(self->signals[i]);
    http_server_drain(self->server);
}

static pm_status start_event_loop(program *self, pm_error *error)
{
    const int signals[NUM_SIGNALS] = {SIGTERM, SIGINT};
    if (evthread_use_pthreads() != 0 || !(self->service.base = event_base_new()) ||
        !(self->service.pool = workers_start(self->num_scorers)))
        return out_of_resources(error);
    for (size_t i = 0; i < NUM_SIGNALS; i++) {
        self->signals[i] = evsignal_new(self->service.base, signals[i], on_signal, self);
        if (!self->signals[i] || event_add(self->signals[i], NULL) != 0)
            return out_of_resources(error);
    }
    return PM_OK;
}

static pm_status run(program *self, const settings *given, pm_error *error)
{
    const http_limits limits = {given->max_body, given->max_connections, (int)given->timeout};
    listener address;
    if (given->token_file)
        PM_TRY(access_token_load(given->token_file, &self->service.token, error));
    PM_TRY(reserve_descriptors(&limits, error));
    PM_TRY(create_scorers(self, given, error));
    PM_TRY(start_event_loop(self, error));
    PM_TRY(
        access_listen(given->host, (unsigned)given->port, &self->service.token, &address, error));
    self->server = http_server_create(self->service.base, address.socket, &limits, route_request,
                                      &self->service);
    if (!self->server)
        return out_of_resources(error);

    pm_cli_note("listening on %s", address.url);
    /* While every request is with a worker, a draining loop has no event to wait for. */
    if (event_base_loop(self->service.base, EVLOOP_NO_EXIT_ON_EMPTY) < 0)
        return PM_FAIL(error, PM_ERR_IO, "the event loop failed");
    return PM_OK;
}

static void clean_up(program *self)
{
    workers_stop(self->service.pool);
    http_server_destroy(self->server);
    for (size_t i = 0; i < NUM_SIGNALS; i++) {
        if (self->signals[i])
            event_free(self->signals[i]);
    }
    if (self->service.base)
        event_base_free(self->service.base);
    for (size_t i = 0; i < self->num_scorers; i++)
        scorer_free(&self->service.scorers[i]);
    free(self->service.scorers);
}

int pm_command_serve(int argc, char **argv)
{
    const settings given = read_settings(argc, argv);
    program self = {0};
    pm_error error;
    const pm_status status = run(&self, &given, &error);
    clean_up(&self);
    return status == PM_OK ? PM_EXIT_OK : pm_cli_fail("%s", error.message);
}
