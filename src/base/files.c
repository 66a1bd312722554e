#include "base/files.h"

#include "base/error.h"
#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int pm_read_fully(int descriptor, char *buffer, size_t capacity, size_t *length)
{
    *length = 0;
    while (*length < capacity) {
        const ssize_t got = read(descriptor, buffer + *length, capacity - *length);
        if (got == 0)
            break;
        if (got > 0)
            *length += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static int read_descriptor(int descriptor, size_t limit, char **bytes, size_t *length)
{
    struct stat file;
    if (fstat(descriptor, &file) != 0)
        return errno;
    const bool size_known = S_ISREG(file.st_mode) && file.st_size > 0;
    if (size_known && (uint64_t)file.st_size > limit)
        return EFBIG;
    const size_t capacity = (size_known ? (size_t)file.st_size : limit) + 1;
    char *buffer = size_known ? pm_table_alloc(capacity) : malloc(capacity);
    if (!buffer)
        return ENOMEM;
    int cause = pm_read_fully(descriptor, buffer, capacity, length);
    if (!cause && *length == capacity)
        cause = EFBIG;
    if (cause) {
        OPENSSL_cleanse(buffer, *length);
        free(buffer);
        return cause;
    }
    buffer[*length] = '\0';
    *bytes = buffer;
    return 0;
}

int pm_read_file(const char *path, size_t limit, char **bytes, size_t *length)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const int cause = read_descriptor(descriptor, limit, bytes, length);
    close(descriptor);
    return cause;
}

int pm_write_all(int descriptor, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t put = write(descriptor, (const char *)bytes + done, length - done);
        if (put >= 0)
            done += (size_t)put;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static int replace_by_draft(const char *path, char *draft, pm_slice contents, mode_t mode)
{
    const int descriptor = mkstemp(draft);
    if (descriptor < 0)
        return errno;
    (void)fchmod(descriptor, mode); /* Some file systems have no modes. */
    int cause = pm_write_all(descriptor, contents.data, contents.size);
    if (!cause && fsync(descriptor) != 0)
        cause = errno;
    if (close(descriptor) != 0 && !cause)
        cause = errno;
    if (!cause && rename(draft, path) != 0)
        cause = errno;
    if (cause)
        unlink(draft);
    return cause;
}

int pm_replace_file(const char *path, const void *bytes, size_t size, mode_t mode)
{
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%s.XXXXXX", path) >= PATH_MAX)
        return ENAMETOOLONG;
    sigset_t all, before; /* A signal that ended the process would leave the draft behind. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    const int cause = replace_by_draft(path, draft, (pm_slice){bytes, size}, mode);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return cause;
}

size_t pm_peek_file(const char *path, char *buffer, size_t capacity)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return 0;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    size_t length;
    const int cause = pm_read_fully(descriptor, buffer, capacity, &length);
    close(descriptor);
    return cause ? 0 : length;
}

pm_status pm_fail_io(pm_error *error, int cause, const char *action, const char *what)
{
    char text[128] = "unknown error";
    (void)strerror_r(cause, text, sizeof text);
    return PM_FAIL(error, cause == ENOMEM ? PM_ERR_MEMORY : PM_ERR_IO, "cannot %s %.300s: %s",
                   action, what, text);
}
