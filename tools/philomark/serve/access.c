#include "serve/access.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/files.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/http.h>
#include <event2/util.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MIN_TOKEN_SIZE = 16, MAX_TOKEN_FILE_SIZE = 4096 };

static bool digest_of(pm_slice token, unsigned char digest[SHA256_DIGEST_LENGTH])
{
    return SHA256((const unsigned char *)token.data, token.size, digest) != NULL;
}

static bool is_fit_token(pm_slice token)
{
    for (size_t i = 0; i < token.size; i++) {
        if (token.data[i] < '!' || token.data[i] > '~')
            return false;
    }
    return token.size >= MIN_TOKEN_SIZE;
}

pm_status pm_access_token_load(const char *path, pm_access_token *token, pm_error *error)
{
    char *contents;
    size_t size;
    const int cause = pm_read_file(path, MAX_TOKEN_FILE_SIZE, &contents, &size);
    if (cause != 0) /* The path goes unsaid: it might be the token itself, given by mistake. */
        return pm_fail_io(error, cause, "read", "the file that --token-file names");

    pm_status status = PM_OK;
    const pm_slice secret = pm_slice_trim((pm_slice){contents, size});
    if (!is_fit_token(secret))
        status = PM_FAIL(error, PM_ERR_KEY,
                         "%s must hold one token of at least %d ASCII characters without spaces; "
                         "'philomark keygen FILE' makes one",
                         path, MIN_TOKEN_SIZE);
    else if (!digest_of(secret, token->digest))
        status = pm_fail_memory(error);
    token->required = true;
    OPENSSL_cleanse(contents, size);
    free(contents);
    return status;
}

bool pm_access_token_is_in(const pm_access_token *token, const char *path)
{
    pm_access_token other;
    pm_error ignored;
    struct stat about; /* Opening a pipe a second time could block for ever. */
    return token->required && stat(path, &about) == 0 && S_ISREG(about.st_mode) &&
           pm_access_token_load(path, &other, &ignored) == PM_OK &&
           CRYPTO_memcmp(other.digest, token->digest, sizeof other.digest) == 0;
}

bool pm_access_token_admits(const pm_access_token *token, const char *authorization)
{
    const char *scheme = "Bearer ";
    unsigned char offered[SHA256_DIGEST_LENGTH];
    if (!token->required)
        return true;
    return authorization && strncasecmp(authorization, scheme, strlen(scheme)) == 0 &&
           digest_of(pm_slice_trim(pm_slice_of(authorization + strlen(scheme))), offered) &&
           CRYPTO_memcmp(offered, token->digest, sizeof offered) == 0;
}

static bool is_loopback_ipv4(struct in_addr address)
{
    return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return is_loopback_ipv4(((const struct sockaddr_in *)address)->sin_addr);
}

static bool is_loopback_name(const char *host)
{
    const char *dot = strrchr(host, '.');
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return is_loopback_ipv4(address);
    return strcasecmp(dot ? dot + 1 : host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

bool pm_access_origin_is_allowed(const char *origin, const char *allowed)
{
    for (const char *at = allowed; *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        size_t size = strcspn(at, ", ");
        size -= at[size - 1] == '/';
        if ((size == 1 && *at == '*') || pm_slice_is_any_case((pm_slice){at, size}, origin))
            return true;
    }
    struct evhttp_uri *uri = evhttp_uri_parse(origin);
    if (!uri)
        return false;
    const char *host = evhttp_uri_get_host(uri);
    const bool is_local = host && is_loopback_name(host);
    evhttp_uri_free(uri);
    return is_local;
}

static bool write_url(pm_listener *opened)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[64], port[8];
    if (getsockname(opened->socket, (struct sockaddr *)&address, &size) != 0 ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    snprintf(opened->url, sizeof opened->url,
             address.ss_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host, port);
    return true;
}

/* Returns 0 or an errno value. */
static int open_socket(const struct addrinfo *address, pm_listener *opened)
{
    const int on = 1, descriptor = socket(address->ai_family, SOCK_STREAM, 0);
    opened->socket = descriptor;
    if (descriptor < 0)
        return errno;
    if (evutil_make_socket_nonblocking(descriptor) == 0 &&
        evutil_make_listen_socket_reuseable(descriptor) == 0 &&
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
        bind(descriptor, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(descriptor, SOMAXCONN) == 0 && write_url(opened))
        return 0;
    const int cause = errno;
    close(descriptor);
    return cause;
}

pm_status pm_access_listen(const char *host, unsigned port, const pm_access_token *token,
                           pm_listener *opened, pm_error *error)
{
    char service[8];
    struct addrinfo *addresses;
    snprintf(service, sizeof service, "%u", port);
    const int lookup =
        getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (lookup != 0)
        return PM_FAIL(error, PM_ERR_IO, "cannot resolve --host: %s", gai_strerror(lookup));

    pm_status status = PM_ERR_IO;
    for (const struct addrinfo *at = addresses; at && status == PM_ERR_IO; at = at->ai_next) {
        int cause;
        if (!token->required && !is_loopback(at->ai_addr))
            status = PM_FAIL(error, PM_ERR_ARGUMENT,
                             "listening beyond the loopback address needs --token-file, since an "
                             "open detector helps anyone to remove or forge the mark");
        else if ((cause = open_socket(at, opened)) != 0)
            pm_explain(error, "cannot listen on %s, port %u: %s", host, port, strerror(cause));
        else
            status = PM_OK;
    }
    freeaddrinfo(addresses);
    return status;
}
