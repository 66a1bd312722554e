/* Small jobs on whole files. Those that return an int give 0 or an errno value. */
#ifndef PM_BASE_FILES_H
#define PM_BASE_FILES_H

#include <philomark/status.h>

#include <limits.h>
#include <sys/types.h>

#define PM_DIGEST_SIZE 32

/* Reads until `capacity` bytes or the end of the file. */
int pm_read_fully(int descriptor, char *buffer, size_t capacity, size_t *length);

/*
 * Reads a file or a pipe into memory that the caller frees, with a NUL after it. Leaves no other
 * copy behind. EFBIG if it is longer than `limit`.
 */
int pm_read_file(const char *path, size_t limit, char **bytes, size_t *length);

/* Reads and counts the first bytes of a regular file. A pipe is left unread, and has 0. */
size_t pm_peek_file(const char *path, char *buffer, size_t capacity);

/* Writes every byte. If the descriptor is non-blocking, it waits for room. */
int pm_write_all(int descriptor, const void *bytes, size_t length);

/* Readers see the old file or the new one, never a part. The calling thread's signals wait. */
int pm_replace_file(const char *path, const void *bytes, size_t size, mode_t mode);

/* Reports "cannot <action> <what>: <cause>". Yields PM_ERR_IO, or PM_ERR_MEMORY for ENOMEM. */
pm_status pm_fail_io(pm_error *error, int cause, const char *action, const char *what);

#endif
