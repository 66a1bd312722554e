/* What each request gets. */
#ifndef PM_SERVE_ROUTES_H
#define PM_SERVE_ROUTES_H

#include "serve/access.h"
#include "serve/scoring.h"

typedef struct pm_routes {
    pm_access_token token;
    const char *allowed_origins; /* Parted by commas. */
    pm_scorer scorer;
} pm_routes;

/* The `route` and the `work` of a pm_http_service whose `user` is a pm_routes. */
bool pm_routes_answer(void *user, const pm_http_request *request, pm_http_reply *reply);
void pm_routes_detect(void *user, size_t worker, const pm_http_request *request,
                      pm_http_reply *reply);

#endif
