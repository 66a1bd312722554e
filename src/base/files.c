#include "base/files.h"

#include "base/error.h"
#include "base/gguf.h"
#include "base/portable.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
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
    char *buffer = malloc(capacity);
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

const char *pm_tokenizer_path(const char *path, char room[PATH_MAX])
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISDIR(file.st_mode))
        return path;
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    return snprintf(room, PATH_MAX, "%s%stokenizer.json", path, slash) < PATH_MAX ? room : path;
}

static int digest_descriptor(int descriptor, uint8_t digest[PM_DIGEST_SIZE])
{
    struct stat file;
    if (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode))
        return EINVAL;
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    int cause = hash && EVP_DigestInit_ex(hash, EVP_sha256(), NULL) ? 0 : ENOMEM;
    char buffer[16384];
    for (size_t length = sizeof buffer; !cause && length == sizeof buffer;) {
        cause = pm_read_fully(descriptor, buffer, sizeof buffer, &length);
        if (!cause && !EVP_DigestUpdate(hash, buffer, length))
            cause = ENOMEM;
    }
    if (!cause && !EVP_DigestFinal_ex(hash, digest, NULL))
        cause = ENOMEM;
    EVP_MD_CTX_free(hash);
    return cause;
}

static int digest_gguf(const char *path, uint8_t digest[PM_DIGEST_SIZE])
{
    pm_buffer start, kept = {0};
    pm_gguf_entries entries = {0};
    pm_status status = pm_gguf_read(path, &start, NULL);
    if (status == PM_OK)
        status = pm_gguf_parse(pm_buffer_slice(&start), &entries, NULL);
    for (size_t i = 0; i < entries.count; i++)
        if (pm_gguf_concerns_tokenizer(&entries.items[i]))
            pm_buffer_put(&kept, entries.items[i].whole);
    if (status == PM_OK &&
        (kept.failed || !EVP_Digest(kept.data, kept.size, digest, NULL, EVP_sha256(), NULL)))
        status = PM_ERR_MEMORY;
    free(entries.items);
    pm_buffer_free(&kept);
    pm_buffer_free(&start);
    return status == PM_OK ? 0 : status == PM_ERR_MEMORY ? ENOMEM : EBADMSG;
}

int pm_digest_file(const char *path, uint8_t digest[PM_DIGEST_SIZE])
{
    char room[PATH_MAX];
    path = pm_tokenizer_path(path, room);
    if (pm_gguf_is_file(path))
        return digest_gguf(path, digest);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return errno;
    const int cause = digest_descriptor(descriptor, digest);
    close(descriptor);
    return cause;
}

pm_status pm_fail_io(pm_error *error, int cause, const char *action, const char *what)
{
    char text[128] = "unknown error";
    (void)strerror_r(cause, text, sizeof text);
    return PM_FAIL(error, cause == ENOMEM ? PM_ERR_MEMORY : PM_ERR_IO, "cannot %s %.300s: %s",
                   action, what, text);
}
