/* The files behind the paths that a user names. */
#ifndef PM_INPUT_INPUTS_H
#define PM_INPUT_INPUTS_H

#include "base/array.h"
#include "input/corpus.h"

#include <sys/stat.h>

/* Which file a path led to, and how far it had been written. */
typedef struct pm_file_stamp {
    ino_t inode;
    uint64_t size;
    struct timespec modified;
} pm_file_stamp;

static inline pm_file_stamp pm_stamp_of(const struct stat *status)
{
    return (pm_file_stamp){status->st_ino, (uint64_t)status->st_size, status->st_mtim};
}

/* What has happened to the file since the stamp; NULL if nothing has, or if it only grew. */
const char *pm_stamp_change(const pm_file_stamp *stamp, const struct stat *now);

typedef struct pm_input {
    char *path;     /* "-" is standard input. */
    bool is_stream; /* Its stamp would say nothing, and is zero. */
    int failure;    /* The errno that kept a file or folder from being listed, or 0. */
    pm_file_stamp stamp;
} pm_input;

typedef PM_ARRAY(pm_input) pm_inputs;

/*
 * Lists the paths in the order given, and the contents of each folder in the byte order of their
 * names. Links are followed. In folders it leaves out hidden files, secrets, checkpoints, the
 * caller's outputs and reserved files, and whatever is not a regular file. Free the list even after
 * a failure.
 */
pm_status pm_inputs_list(const char *const *paths, size_t n_paths, const pm_corpus_options *options,
                         pm_inputs *inputs, pm_error *error);
void pm_inputs_free(pm_inputs *inputs);

#endif
