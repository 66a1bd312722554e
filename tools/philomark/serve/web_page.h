/* The page that a person pastes a text into. */
#ifndef PM_SERVE_WEB_PAGE_H
#define PM_SERVE_WEB_PAGE_H

#include "serve/http.h"

/* Anyone can fetch the page, so it is told only what any client could find out by trying. */
void pm_web_page_answer(bool needs_token, size_t max_body, pm_http_reply *reply);

#endif
