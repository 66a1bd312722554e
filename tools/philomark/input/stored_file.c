#include "input/stored_file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

int pm_stored_file_open(pm_stored_file *file, const pm_input *input, bool is_digested,
                        pm_error *fault)
{
    const bool is_stdin = strcmp(input->path, "-") == 0;
    const int descriptor = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(input->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    *file = (pm_stored_file){.is_open = true,
                             .descriptor = descriptor,
                             .fault = fault,
                             .hash = is_digested ? pm_sha256_start() : NULL,
                             .is_regular = !input->is_stream,
                             .stamp = input->stamp};
    struct stat status;
    if (is_stdin && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        file->is_regular = true;
        file->stamp = pm_stamp_of(&status);
    }
    return 0;
}

void pm_stored_file_close(pm_stored_file *file)
{
    if (file->is_open)
        close(file->descriptor);
    pm_sha256_discard(&file->hash);
}

bool pm_stored_file_is_ready(const pm_stored_file *file, int milliseconds)
{
    return poll(&(struct pollfd){.fd = file->descriptor, .events = POLLIN}, 1, milliseconds) != 0;
}

/* Whether the tail still lies before the `size` bytes that have just been read. */
static bool has_same_tail(const pm_stored_file *file, size_t size)
{
    char found[sizeof file->tail];
    const off_t start = lseek(file->descriptor, 0, SEEK_CUR) - (off_t)(size + file->tail_size);
    return pread(file->descriptor, found, file->tail_size, start) == (ssize_t)file->tail_size &&
           memcmp(found, file->tail, file->tail_size) == 0;
}

/* A log may grow. Only its contents show whether it was emptied first. */
static const char *find_change(const pm_stored_file *file, size_t size)
{
    struct stat now;
    if (!file->is_regular || fstat(file->descriptor, &now) != 0)
        return NULL;
    const char *change = pm_stamp_change(&file->stamp, &now);
    if (!change && (uint64_t)now.st_size > file->stamp.size && !has_same_tail(file, size))
        return "the file was written anew during the scan";
    return change;
}

size_t pm_stored_file_read(pm_stored_file *file, char *out, size_t room)
{
    ssize_t got;
    while ((got = read(file->descriptor, out, room)) < 0 && (errno == EAGAIN || errno == EINTR))
        pm_stored_file_is_ready(file, -1);
    const size_t size = got < 0 ? 0 : (size_t)got;
    const char *change = got == 0 || file->position > 0 ? find_change(file, size) : NULL;
    if (got < 0)
        pm_explain(file->fault, "cannot read the file: %s", strerror(errno));
    else if (change)
        pm_explain(file->fault, "%s", change);
    if (change || size == 0) {
        file->state = change || got < 0 ? PM_STORED_BROKEN : PM_STORED_ENDED;
        return 0;
    }
    pm_sha256_add(&file->hash, (pm_slice){out, size});
    file->position += size;
    file->tail_size = PM_MIN(size, sizeof file->tail);
    memcpy(file->tail, out + size - file->tail_size, file->tail_size);
    return size;
}

void pm_stored_file_digest(pm_stored_file *file, pm_input_digest *digest)
{
    char block[64 << 10];
    while (file->is_regular && file->state == PM_STORED_READING) /* A pipe might never end. */
        pm_stored_file_read(file, block, sizeof block);
    digest->size = file->position;
    if (!file->is_open)
        digest->problem = "it could not be opened";
    else if (file->state == PM_STORED_BROKEN)
        digest->problem = "it changed during the scan, or could not be read";
    else if (file->state == PM_STORED_READING)
        digest->problem = "it is a pipe that was not read to its end";
    else if (!pm_sha256_finish(&file->hash, digest->sha256))
        digest->problem = "memory ran out";
}
