/* Who can reach the server: the address that it listens on, and the bearer token. */
#ifndef PM_SERVE_ACCESS_H
#define PM_SERVE_ACCESS_H

#include <philomark/status.h>

#include <openssl/sha.h>
#include <stdbool.h>

/* Only the token's digest is kept. Zeroed, it lets everyone in. */
typedef struct access_token {
    bool required;
    unsigned char digest[SHA256_DIGEST_LENGTH];
} access_token;

pm_status access_token_load(const char *path, access_token *token, pm_error *error);

/* Whether `path` is a regular file that holds just this token. */
bool access_token_is_in(const access_token *token, const char *path);

/* Checks the value of an Authorization header, which may be NULL. */
bool access_token_admits(const access_token *token, const char *authorization);

typedef struct listener {
    int socket;
    char url[128];
} listener;

/* Opens a listening socket. Beyond the loopback address, only if a token is required. */
pm_status access_listen(const char *host, unsigned port, const access_token *token,
                        listener *opened, pm_error *error);

#endif
