/* Configs and scratch files for tests. Any failure fails the running test. */
#ifndef PM_TESTS_FIXTURES_H
#define PM_TESTS_FIXTURES_H

#include <philomark/config.h>
#include <philomark/detect.h>

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

/* Asserts that `call` succeeds. It may pass `&error`, which is declared here. */
#define MUST(call)                                                                                 \
    do {                                                                                           \
        pm_error error = {""};                                                                     \
        const pm_status status_ = (call);                                                          \
        if (status_ != PM_OK)                                                                      \
            cr_assert_fail("status %d: %s", status_, error.message);                               \
    } while (0)

/* Asserts that `call` fails with `status`, and that its message holds `words`. */
#define MUST_REFUSE(call, status, words)                                                           \
    do {                                                                                           \
        pm_error error = {""};                                                                     \
        const pm_status status_ = (call);                                                          \
        cr_assert(status_ == (status) && strstr(error.message, words),                             \
                  "wanted status %d and \"%s\", got %d: %s", status, words, status_,               \
                  error.message);                                                                  \
    } while (0)

/* Parses the formatted YAML. */
__attribute__((format(printf, 1, 2))) pm_config *config_from(const char *format, ...);

/* The status of parsing the YAML. The config is not kept. */
pm_status try_bytes(const char *yaml, size_t length, pm_error *error);
pm_status try_config(const char *yaml, pm_error *error);

/* Destroys `config`. */
pm_detector *detector_from(pm_config *config);

/* As a test's .init and .fini: they make an empty folder the current one, and remove it. */
void scratch_enter(void);
void scratch_leave(void);

void write_bytes(const char *path, const void *bytes, size_t length);
void write_text(const char *path, const char *text);

#endif
