#include "support/backends.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The emulator defines these. Without it, CUDA is left to philomark-gpu-check. */
__attribute__((weak)) void *pm_test_device_alloc(size_t size);
__attribute__((weak)) void pm_test_device_free(void *memory);
__attribute__((weak)) void pm_test_device_wait(void);

pm_backend next_backend(pm_backend backend)
{
    while (pm_backend_name(++backend))
        if ((backend != PM_BACKEND_CUDA || pm_test_device_alloc) &&
            pm_backend_check(backend, NULL) == PM_OK)
            return backend;
    return PM_BACKEND_AUTO;
}

typedef void release_fn(void *object);

typedef struct owned {
    struct owned *next;
    void *object;
    release_fn *release;
} owned;

static owned *belongings;

static void *own(void *object, release_fn *release)
{
    owned *entry = malloc(sizeof *entry);
    if (!entry || !object)
        abort();
    *entry = (owned){belongings, object, release};
    belongings = entry;
    return object;
}

static void release_latest(void)
{
    owned *entry = belongings;
    belongings = entry->next;
    entry->release(entry->object);
    free(entry);
}

void clean_up(void)
{
    while (belongings)
        release_latest();
}

void *share(pm_backend backend, const void *from, size_t size)
{
    const size_t bytes = size > 0 ? size : 1;
    void *memory = backend == PM_BACKEND_CUDA
                       ? own(pm_test_device_alloc(bytes), pm_test_device_free)
                       : own(malloc(bytes), free);
    return from ? memcpy(memory, from, size) : memset(memory, 0, size);
}

static void release_config(void *config)
{
    pm_config_destroy(config);
}

const pm_config *own_config(pm_config *config)
{
    return own(config, release_config);
}

/* A label with many digits would be refused as a key. */
const char *key_label(uint64_t number)
{
    char text[16] = "";
    snprintf(text, sizeof text, "label-%d", (uint16_t)number);
    return share(PM_BACKEND_AUTO, text, sizeof text);
}

const char *key_settings(pm_prf_version version, uint64_t number)
{
    char text[128] = "";
    if (version == PM_PRF_V1) {
        snprintf(text, sizeof text, "key: %" PRIu64, number);
    } else {
        setenv("TEST_SECRET", TEST_SECRET, 1);
        snprintf(text, sizeof text,
                 "prf: blake2s-philox-v2, secret_env: TEST_SECRET, key_label: %s",
                 key_label(number));
    }
    return share(PM_BACKEND_AUTO, text, sizeof text);
}

static void release_sampler(void *sampler)
{
    pm_sampler_destroy(sampler);
}

pm_sampler *sampler_of(const pm_config *config, pm_sampler_options options)
{
    pm_sampler *sampler = NULL;
    options.struct_size = sizeof options;
    MUST(pm_sampler_create(config, &options, &sampler, &error));
    return own(sampler, release_sampler);
}

static void wait_for(pm_backend backend, pm_status status, const pm_error *error)
{
    if (status != PM_OK && status != PM_ERR_ROW)
        cr_assert_fail("%s: %s", pm_backend_name(backend), error->message);
    if (backend == PM_BACKEND_CUDA)
        pm_test_device_wait();
}

/* At an odd address. The caller releases it. */
static void *workspace_of(pm_backend backend, size_t size)
{
    return memset((char *)share(backend, NULL, size + 1) + 1, 0xA5, size);
}

void run_mask(pm_mask_args args)
{
    size_t size = 0;
    args.struct_size = sizeof args;
    MUST(pm_mask_workspace(&args, &size, &error));
    pm_error why;
    wait_for(args.backend, pm_mask(&args, workspace_of(args.backend, size), size, NULL, &why),
             &why);
    release_latest();
}

void run_draw(const pm_config *config, pm_draw_args args)
{
    size_t size = 0;
    args.struct_size = sizeof args;
    MUST(pm_draw_workspace(&args, &size, &error));
    pm_error why;
    void *workspace = workspace_of(args.backend, size);
    wait_for(args.backend, pm_draw(config, &args, workspace, size, NULL, &why), &why);
    release_latest();
}

void run_draft(pm_draft_args args)
{
    size_t size = 0;
    args.struct_size = sizeof args;
    MUST(pm_draft_workspace(&args, &size, &error));
    pm_error why;
    wait_for(args.backend, pm_draft(&args, workspace_of(args.backend, size), size, NULL, &why),
             &why);
    release_latest();
}

void run_sampler_step(pm_sampler *sampler, pm_step_args args)
{
    args.struct_size = sizeof args;
    pm_error why;
    const pm_status status = args.max_draft > 0 ? pm_sampler_verify(sampler, &args, &why)
                                                : pm_sampler_step(sampler, &args, &why);
    wait_for(pm_sampler_backend(sampler), status, &why);
}

void run_sampler_draft(pm_sampler *sampler, pm_draft_args args)
{
    args.struct_size = sizeof args;
    pm_error why;
    wait_for(pm_sampler_backend(sampler), pm_sampler_draft(sampler, &args, &why), &why);
}
