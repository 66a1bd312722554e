#include "serve/routes.h"

bool pm_routes_answer(void *user, const pm_http_request *request, pm_http_reply *reply)
{
    static const char routes_hint[] = "the routes are POST /detect and GET /health";
    const pm_routes *routes = user;
    const pm_slice method = pm_slice_of(request->method);
    const bool is_health = strcmp(request->path, "/health") == 0;
    const bool is_detect = strcmp(request->path, "/detect") == 0;

    /* By DNS rebinding, any web page that the user opens can reach the loopback address. */
    if (!routes->token.required && request->origin &&
        !pm_access_origin_is_allowed(request->origin, routes->allowed_origins)) {
        pm_http_fail(reply, PM_HTTP_FORBIDDEN,
                     "a web page of this Origin needs --allow-origin or --token-file");
    } else if (is_health && (pm_slice_is(method, "GET") || pm_slice_is(method, "HEAD"))) {
        pm_buffer_puts(&reply->body, "{\"status\":\"ok\"}");
    } else if (!pm_access_token_admits(&routes->token, request->authorization)) {
        reply->header = "WWW-Authenticate";
        reply->value = "Bearer";
        pm_http_fail(reply, PM_HTTP_UNAUTHORIZED, "the bearer token is missing or wrong");
    } else if (is_detect && pm_slice_is(method, "POST")) {
        return false;
    } else if (is_detect || is_health) {
        reply->header = "Allow";
        reply->value = is_detect ? "POST" : "GET, HEAD";
        pm_http_fail(reply, HTTP_BADMETHOD, routes_hint);
    } else {
        pm_http_fail(reply, HTTP_NOTFOUND, routes_hint);
    }
    return true;
}

void pm_routes_detect(void *user, size_t worker, pm_slice body, pm_http_reply *reply)
{
    const pm_routes *routes = user;
    pm_scorer_answer(&routes->scorer, worker, body, reply);
}
