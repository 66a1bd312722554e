/* The bytes of one input as they are stored, with a watch for changes while they are read. */
#ifndef PM_INPUT_STORED_FILE_H
#define PM_INPUT_STORED_FILE_H

#include "input/inputs.h"

/* Starts zeroed. */
typedef struct pm_stored_file {
    bool is_open;
    int descriptor;
    uint64_t position;
    pm_error *fault;
    enum { PM_STORED_READING, PM_STORED_ENDED, PM_STORED_BROKEN } state;
    EVP_MD_CTX *hash; /* Of all that was read, or NULL. */

    bool is_regular;
    pm_file_stamp stamp;
    char tail[256]; /* The last bytes that were read. */
    size_t tail_size;
} pm_stored_file;

/* Returns 0 or an errno value. If the file ends before its time, `fault` gets the reason. */
int pm_stored_file_open(pm_stored_file *file, const pm_input *input, bool is_digested,
                        pm_error *fault);
void pm_stored_file_close(pm_stored_file *file);

/* Returns some bytes as soon as there are any, and 0 at the end or after a fault. */
size_t pm_stored_file_read(pm_stored_file *file, char *out, size_t room);

/* Fills all but the path, once. What is left of a regular file is read for it. */
void pm_stored_file_digest(pm_stored_file *file, pm_input_digest *digest);

/* Whether there is something to read, or will be within that time. Only a pipe can say no. */
bool pm_stored_file_is_ready(const pm_stored_file *file, int milliseconds);

#endif
