/* Who can reach the server: the address that it listens on, the bearer token, and web pages. */
#ifndef PM_SERVE_ACCESS_H
#define PM_SERVE_ACCESS_H

#include <philomark/status.h>

#include <openssl/sha.h>
#include <stdbool.h>

/* Only the token's digest is kept. Zeroed, it lets everyone in. */
typedef struct pm_access_token {
    bool required;
    unsigned char digest[SHA256_DIGEST_LENGTH];
} pm_access_token;

pm_status pm_access_token_load(const char *path, pm_access_token *token, pm_error *error);

/* Whether `path` is a regular file that holds just this token. */
bool pm_access_token_is_in(const pm_access_token *token, const char *path);

/* Checks the value of an Authorization header, which may be NULL. */
bool pm_access_token_admits(const pm_access_token *token, const char *authorization);

/* Whether an Origin header names the loopback address, or is in a list that may hold "*". */
bool pm_access_origin_is_allowed(const char *origin, const char *allowed);

typedef struct pm_listener {
    int socket;
    char url[128];
} pm_listener;

/* Opens a listening socket. Beyond the loopback address, only if a token is required. */
pm_status pm_access_listen(const char *host, unsigned port, const pm_access_token *token,
                           pm_listener *opened, pm_error *error);

#endif
