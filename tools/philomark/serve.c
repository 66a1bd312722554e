/* `philomark serve`: reads its options, sets the server up, and runs it until a signal. */
#include "base/error.h"
#include "cli/cli.h"
#include "commands.h"
#include "serve/routes.h"

typedef struct serve_options {
    const char *config, *host, *token_file, *allowed_origins, *signing_key;
    pm_cli_overrides overrides;
    uint64_t port, threads, max_body, max_connections, timeout;
    bool spans, verdicts_only;
} serve_options;

static serve_options read_options(int argc, char **argv)
{
    serve_options given = {.host = "127.0.0.1",
                           .allowed_origins = "",
                           .port = 8000,
                           .max_body = 8 << 20,
                           .max_connections = 256,
                           .timeout = 30};
    const pm_option options[] = {
        PM_OPTION_CONFIG(&given.config),
        PM_OPTION_TOKENIZER(&given.overrides.tokenizer),
        PM_OPTIONS_REPAIR(&given.overrides),
        {"host", 0, "ADDRESS", "where to listen (default: 127.0.0.1)", .text = &given.host},
        {"port", 0, "N", "the port (default: 8000; 0: any that is free)", .number = &given.port,
         .max = UINT16_MAX},
        {"token-file", 0, "FILE", "require this bearer token; needed beyond the loopback address",
         .text = &given.token_file},
        {"allow-origin", 0, "LIST", "web pages that may call without a token, as https://a.example",
         .text = &given.allowed_origins},
        {"verdicts-only", 0, NULL, "give no scores, which help a forger",
         .flag = &given.verdicts_only},
        {"spans", 0, NULL, "look for marked passages too", .flag = &given.spans},
        PM_OPTION_SIGN(&given.signing_key),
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
        .description =
            "Serves detection over HTTP. POST /detect takes {\"text\": ...}, "
            "{\"token_ids\": [...]},\na chat or an array of them; GET /health answers while the "
            "server is up.\nOpen its address in a browser for a page to paste a text into.",
        .options = options};
    pm_cli_parse(&usage, argc, argv);
    given.threads = pm_cli_threads(given.threads);
    return given;
}

/* Every client is given the token, and with a key could forge the mark. */
static pm_status check_token_is_no_key(const pm_access_token *token, const pm_config *config,
                                       const char *config_path, pm_error *error)
{
    pm_buffer paths = {0};
    pm_status status = pm_cli_config_files(config, config_path, &paths, error);
    for (size_t at = 0; status == PM_OK && at < paths.size; at += strlen(paths.data + at) + 1) {
        if (pm_access_token_is_in(token, paths.data + at))
            status = PM_FAIL(error, PM_ERR_KEY,
                             "--token-file holds the watermark's own secret, with which clients "
                             "could forge the mark; 'philomark keygen FILE' makes another");
    }
    pm_buffer_free(&paths);
    return status;
}

static pm_status load_secrets(pm_routes *routes, const serve_options *given, pm_error *error)
{
    if (given->token_file)
        PM_TRY(pm_access_token_load(given->token_file, &routes->token, error));
    pm_config *config;
    PM_TRY(pm_cli_load_config(given->config, &given->overrides, &config, error));
    pm_status status = check_token_is_no_key(&routes->token, config, given->config, error);
    if (status == PM_OK && given->signing_key)
        status = pm_signer_create(given->signing_key, config, &routes->scorer.signer, error);
    if (status == PM_OK)
        status = pm_scorer_add_detectors(&routes->scorer, config, given->threads, error);
    pm_config_destroy(config);
    return status;
}

static pm_status run(pm_routes *routes, const serve_options *given, pm_error *error)
{
    const pm_http_service service = {.route = pm_routes_answer,
                                     .work = pm_routes_detect,
                                     .user = routes,
                                     .num_workers = given->threads,
                                     .max_body = given->max_body,
                                     .max_connections = given->max_connections,
                                     .timeout_seconds = (int)given->timeout};
    pm_listener listener;
    PM_TRY(load_secrets(routes, given, error));
    PM_TRY(pm_access_listen(given->host, (unsigned)given->port, &routes->token, &listener, error));
    return pm_http_serve(&service, listener.socket, listener.url, error);
}

int pm_command_serve(int argc, char **argv)
{
    const serve_options given = read_options(argc, argv);
    pm_routes routes = {.allowed_origins = given.allowed_origins,
                        .scorer = {.spans = given.spans, .verdicts_only = given.verdicts_only}};
    pm_error error;
    const pm_status status = run(&routes, &given, &error);
    pm_scorer_free(&routes.scorer);
    return status == PM_OK ? PM_EXIT_OK : pm_cli_fail("%s", error.message);
}
