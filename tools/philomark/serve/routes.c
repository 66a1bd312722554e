#include "serve/routes.h"

#include "serve/web_page.h"

bool pm_routes_answer(void *user, const pm_http_request *request, pm_http_reply *reply)
{
    static const char routes_hint[] = "the routes are GET /, POST /detect and GET /health";
    const pm_routes *routes = user;
    const pm_slice method = pm_slice_of(request->method);
    const bool is_get = pm_slice_is(method, "GET") || pm_slice_is(method, "HEAD");
    const bool is_page = strcmp(request->path, "/") == 0;
    const bool is_health = strcmp(request->path, "/health") == 0;
    const bool is_detect = strcmp(request->path, "/detect") == 0;

    /* By DNS rebinding, any web page that the user opens can reach the loopback address. */
    if (!routes->token.required && request->origin &&
        !pm_access_origin_is_allowed(request->origin, routes->allowed_origins)) {
        pm_http_fail(reply, PM_HTTP_FORBIDDEN,
                     "a web page of this Origin needs --allow-origin or --token-file");
    } else if (is_page && is_get) {
        pm_web_page_answer(routes->token.required, request->max_body, reply);
    } else if (is_health && is_get) {
        pm_buffer_puts(&reply->body, "{\"status\":\"ok\"}");
    } else if (!pm_access_token_admits(&routes->token, request->authorization)) {
        pm_http_add_header(reply, "WWW-Authenticate", "Bearer");
        pm_http_fail(reply, PM_HTTP_UNAUTHORIZED, "the bearer token is missing or wrong");
    } else if (is_detect && pm_slice_is(method, "POST")) {
        return false;
    } else if (is_detect || is_page || is_health) {
        pm_http_add_header(reply, "Allow", is_detect ? "POST" : "GET, HEAD");
        pm_http_fail(reply, HTTP_BADMETHOD, routes_hint);
    } else {
        pm_http_fail(reply, HTTP_NOTFOUND, routes_hint);
    }
    return true;
}

/* False if `spans` is neither true nor false. The rest of a query is the client's own affair. */
static bool read_spans_parameter(const char *query, bool *wants_spans)
{
    *wants_spans = false;
    for (const char *at = query; *(at += strspn(at, "&")); at += strcspn(at, "&")) {
        const pm_slice parameter = {at, strcspn(at, "&")}, name = {at, strcspn(at, "&=")};
        if (pm_slice_is_any_case(parameter, "spans=true"))
            *wants_spans = true;
        else if (pm_slice_is(name, "spans") && !pm_slice_is_any_case(parameter, "spans=false"))
            return false;
    }
    return true;
}

void pm_routes_detect(void *user, size_t worker, const pm_http_request *request,
                      pm_http_reply *reply)
{
    const pm_routes *routes = user;
    bool wants_spans;
    if (!read_spans_parameter(request->query, &wants_spans)) {
        pm_http_fail(reply, HTTP_BADREQUEST, "the query's spans must be true or false");
        return;
    }
    pm_scorer scorer = routes->scorer; /* This request's choices, on the shared detectors. */
    /* The search can change a verdict, and a second verdict on each text would help a forger. */
    scorer.spans |= wants_spans && !scorer.verdicts_only;
    pm_scorer_answer(&scorer, worker, request->body, reply);
}
