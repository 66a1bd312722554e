/* A scratch folder of corpora, and the other programs that the detection suite times. */
#ifndef PM_TOOLS_BENCH_SCRATCH_H
#define PM_TOOLS_BENCH_SCRATCH_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct scratch_folder {
    char folder[PATH_MAX / 2];
} scratch_folder;

typedef struct scratch_path {
    char text[PATH_MAX];
} scratch_path;

void scratch_open(scratch_folder *scratch);
void scratch_close(const scratch_folder *scratch);

scratch_path scratch_file(const scratch_folder *scratch, const char *name);

/* Reads a whole file, with a NUL after it, into memory that the caller frees. */
char *scratch_read(const scratch_folder *scratch, const char *name, size_t *size);

typedef struct process_cost {
    double cpu_seconds, wall_seconds, peak_mib;
} process_cost;

typedef struct scan_options {
    const char *input;     /* A name in the folder. */
    const char *tokenizer; /* A path, or NULL for GPT-2's. */
    int threads;
    bool repairs;
} scan_options;

/* Runs `philomark detect` on one file, and checks that every record got a result. */
process_cost scratch_detect(const scratch_folder *scratch, scan_options options);

typedef struct peer_answer {
    double seconds;
    double total; /* of its ids or scores */
} peer_answer;

/* Runs detection_peers.py, in the Python that $PYTHON names. `second` may be NULL. */
peer_answer scratch_python(const scratch_folder *scratch, const char *verb, const char *first,
                           const char *second);

#endif
