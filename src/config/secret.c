/* Making a new secret. */
#include <philomark/config.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <sys/stat.h>
#include <unistd.h>

#define FRESH_SECRET_BYTES 32

static int write_fresh_secret(int descriptor)
{
    uint8_t secret[FRESH_SECRET_BYTES];
    char line[2 * FRESH_SECRET_BYTES + 1];
    if (RAND_priv_bytes(secret, sizeof secret) != 1)
        return EIO;
    pm_hex(line, secret, sizeof secret);
    line[sizeof line - 1] = '\n';
    const int cause = pm_write_all(descriptor, line, sizeof line);
    OPENSSL_cleanse(secret, sizeof secret);
    OPENSSL_cleanse(line, sizeof line);
    if (cause)
        return cause;
    return fsync(descriptor) == 0 ? 0 : errno;
}

pm_status pm_secret_generate(const char *path, pm_error *error)
{
    if (!path)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "the secret's path is NULL");
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0 && errno == EEXIST)
        return PM_FAIL(error, PM_ERR_IO, "%.300s exists, and a secret is never overwritten", path);
    if (descriptor < 0)
        return pm_fail_io(error, errno, "create", path);
    int cause = write_fresh_secret(descriptor);
    if (close(descriptor) != 0 && !cause)
        cause = errno;
    if (!cause)
        return PM_OK;
    unlink(path);
    return pm_fail_io(error, cause, "write", path);
}
