/* philomark-bench: what its suites share. */
#ifndef PM_BENCH_H
#define PM_BENCH_H

#include <philomark/philomark.h>

#include <stdbool.h>

typedef struct bench {
    pm_backend backend;
    const char *only;        /* run only the work whose name holds this; may be NULL */
    const char *logits_path; /* rows of a real model; may be NULL */
    bool quick;              /* enough work to check the benchmark, too little to trust its times */
    bool json;
    const char *last_unit; /* of the table that is being printed */
} bench;

/* One line of the report. All its times are from the same run, and less is better. */
typedef struct bench_result {
    const char *work;
    const char *unit;
    double ours;
    const char *peer;
    double peer_time;
    double floor; /* 0 if the work has none */
} bench_result;

bool bench_wants(const bench *run, const char *work);
void bench_report(bench *run, const bench_result *result);

/* Both end the program with a message. */
__attribute__((format(printf, 1, 2))) _Noreturn void bench_fail(const char *format, ...);
void *bench_allocate(size_t count, size_t size);

/* Ends the program unless `call`, which is given the `pm_error error` in scope, succeeds. */
#define BENCH_MUST(call)                                                                           \
    do {                                                                                           \
        pm_error error;                                                                            \
        if ((call) != PM_OK)                                                                       \
            bench_fail("%s", error.message);                                                       \
    } while (0)

/* In seconds. The first does not count the time that other programs take. */
double bench_thread_clock(void);
double bench_wall_clock(void);

/* Reorders the values. */
double bench_median(double *values, size_t count);

void bench_sampling(bench *run);
void bench_llama(bench *run); /* only in a build with llama.cpp */
void bench_detection(bench *run);

#endif
