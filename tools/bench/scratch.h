/* A scratch folder of corpora, and the other programs that the detection suite times. */
#ifndef PM_TOOLS_BENCH_SCRATCH_H
#define PM_TOOLS_BENCH_SCRATCH_H

#include <limits.h>
#include <stddef.h>

typedef struct workshop {
    char folder[PATH_MAX / 2];
} workshop;

typedef struct workshop_path {
    char text[PATH_MAX];
} workshop_path;

void workshop_open(workshop *shop);
void workshop_close(const workshop *shop);

workshop_path workshop_file(const workshop *shop, const char *name);

/* Reads a whole file, with a NUL after it, into memory that the caller frees. */
char *workshop_read(const workshop *shop, const char *name, size_t *size);

typedef struct process_cost {
    double cpu_seconds, wall_seconds, peak_mib;
} process_cost;

/* Runs `philomark detect` on one file, and checks that every record got a result. */
process_cost workshop_detect(const workshop *shop, const char *name, int threads);

typedef struct peer_answer {
    double seconds;
    double total; /* of its ids or scores */
} peer_answer;

/* Runs detection_peers.py, in the Python that $PYTHON names. `second` may be NULL. */
peer_answer workshop_python(const workshop *shop, const char *verb, const char *first,
                            const char *second);

#endif
