/* Before main: load the config if the process has libllama, and stop it if it cannot be marked. */
#define _GNU_SOURCE /* For RTLD_NEXT, dl_iterate_phdr, memmem and the program's name. */
#include "preload.h"

#include "base/bytes.h"
#include "base/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Set before main, and constant from then on. `config` stays NULL without libllama. */
static pm_config *config;
static pm_llama_host host = {.warn = pm_preload_warn_once};

__attribute__((format(printf, 1, 2))) static _Noreturn void refuse(const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fprintf(stderr, "philomark: cannot mark %s: %s\n", program_invocation_short_name, reason);
    _exit(2);
}

static _Noreturn void refuse_late_library(void)
{
    refuse("it loads libllama only after it has started");
}

void pm_preload_warn_once(const char *message)
{
    static _Atomic(const char *) written[8];
    for (size_t i = 0; i < PM_COUNT(written); i++) {
        const char *held = NULL;
        if (atomic_compare_exchange_strong(&written[i], &held, message))
            break;
        if (held == message)
            return;
    }
    fprintf(stderr, "philomark: warning: %s\n", message);
}

void *pm_preload_original(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    if (!function)
        refuse_late_library();
    return function;
}

pm_llama_sampler *pm_preload_marker(const pm_llama_draw *draw)
{
    pm_llama_sampler *sampler;
    pm_error error;
    if (!config)
        refuse_late_library();
    if (pm_llama_marker_create(config, &host, draw, &sampler, &error) != PM_OK)
        refuse("%s", error.message);
    return sampler;
}

/* ---- Ways round the hooks ---- */

/* Looks in the program, which is listed first, for a message that llama.cpp's samplers hold. */
static int find_samplers(struct dl_phdr_info *program, size_t size, void *found)
{
    (void)size;
    static const char message[] = "the sampler does not support cloning";
    for (const ElfW(Phdr) *part = program->dlpi_phdr;
         part < program->dlpi_phdr + program->dlpi_phnum; part++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers */
        const void *bytes = (const void *)(program->dlpi_addr + part->p_vaddr);
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R)
            *(bool *)found |= memmem(bytes, part->p_filesz, message, sizeof message) != NULL;
    }
    return 1;
}

static bool has_own_samplers(void)
{
    bool found = false;
    dl_iterate_phdr(find_samplers, &found);
    return found;
}

/* Two of llama.cpp's examples pick tokens from the probabilities, whatever a sampler selects. */
static bool picks_own_tokens(void)
{
    const char *name = program_invocation_short_name;
    return strcmp(name, "llama-speculative") == 0 || strcmp(name, "llama-diffusion-cli") == 0;
}

static bool accepts_drafts_at_random(void)
{
    bool found = getenv("LLAMA_ARG_SPEC_SYNTH_LEN") || getenv("LLAMA_ARG_SPEC_SYNTH_RATES");
    char *words;
    size_t size;
    if (pm_read_file("/proc/self/cmdline", (size_t)1 << 30, &words, &size) != 0)
        return found;
    for (const char *word = words; word < words + size; word += strlen(word) + 1)
        found |= pm_slice_starts(pm_slice_of(word), "--spec-synth-") ||
                 pm_slice_starts(pm_slice_of(word), "--spec_synth_");
    free(words);
    return found;
}

/* ---- Starting ---- */

static void load_config(void)
{
    const char *path = getenv("PHILOMARK_CONFIG");
    if (!path)
        refuse("PHILOMARK_CONFIG is not set; start it with 'philomark exec'");
    pm_error error;
    if (pm_config_load(path, &config, &error) != PM_OK)
        refuse("%s", error.message);

    /* What would fail at the first request fails now. */
    host.library.free(pm_preload_marker(&(pm_llama_draw){.kind = PM_LLAMA_DIST}));
    fprintf(stderr, "philomark: marking %s, with %s\n", program_invocation_short_name, path);
}

__attribute__((constructor)) static void start(void)
{
    if (has_own_samplers())
        refuse("it has llama.cpp built in, and only a shared libllama can be marked");
    if (!pm_llama_library_find(RTLD_NEXT, &host.library)) {
        dlerror(); /* The program should not find our failure there. */
        if (host.library.free)
            refuse("its libllama is too old");
        return;
    }
    if (picks_own_tokens())
        refuse("it picks its tokens itself, and not through a sampler");
    if (accepts_drafts_at_random())
        refuse("--spec-synth-len and --spec-synth-rates accept drafts that were never marked");
    load_config();
}
