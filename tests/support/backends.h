/* Running the embed API on every back end that is usable, CUDA included. */
#ifndef PM_TESTS_BACKENDS_H
#define PM_TESTS_BACKENDS_H

#include "prf/prf.h"
#include "support/fixtures.h"

#include <philomark/philomark.h>

/* The usable back end that follows `backend`, or PM_BACKEND_AUTO after the last. */
pm_backend next_backend(pm_backend backend);

#define FOR_EACH_BACKEND(backend)                                                                  \
    for (pm_backend backend = PM_BACKEND_SCALAR; (backend) != PM_BACKEND_AUTO;                     \
         (backend) = next_backend(backend))

/* In place of Test: the body runs as `name_in_v1` and as `name_in_v2`, and sees `version`. */
#define TEST_EACH_VERSION(suite, name)                                                             \
    static void suite##_##name(pm_prf_version version);                                            \
    Test(suite, name##_in_v1)                                                                      \
    {                                                                                              \
        suite##_##name(PM_PRF_V1);                                                                 \
    }                                                                                              \
    Test(suite, name##_in_v2)                                                                      \
    {                                                                                              \
        suite##_##name(PM_PRF_V2);                                                                 \
    }                                                                                              \
    static void suite##_##name(pm_prf_version version)

/*
 * What a test makes with the functions below lives until clean_up, which every suite must call
 * at its end. Memory is zeroed, or a copy of `from`, and both the host and the back end reach it.
 */
void *share(pm_backend backend, const void *from, size_t size);
#define SHARE(backend, type, ...)                                                                  \
    ((type *)share(backend, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})))
#define SHARE_ZEROS(backend, type, count) ((type *)share(backend, NULL, sizeof(type) * (count)))

const pm_config *own_config(pm_config *config);
#define config_of(...) own_config(config_from(__VA_ARGS__))

/*
 * The settings that give a profile a key, to stand between braces. Version 1's is `number` itself,
 * and version 2's comes from TEST_SECRET under key_label(number).
 */
const char *key_settings(pm_prf_version version, uint64_t number);
const char *key_label(uint64_t number);
#define TEST_SECRET "5f1c0e8a7b3d49e2a6c4f09b8d27e153"

/* A key, and every other setting at its default. */
#define plain_config(version) config_of("{%s}", key_settings(version, 42))

pm_sampler *sampler_of(const pm_config *config, pm_sampler_options options);
void clean_up(void);

/* Each makes the call, with a workspace full of junk, and waits. Rows may fail, the call not. */
void run_mask(pm_mask_args args);
void run_draw(const pm_config *config, pm_draw_args args);
void run_draft(pm_draft_args args);
void run_sampler_step(pm_sampler *sampler, pm_step_args args);
void run_sampler_draft(pm_sampler *sampler, pm_draft_args args);

#endif
