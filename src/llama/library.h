/*
 * The little of libllama's binary interface that we use, declared here so that no llama.h is
 * needed. It is the same in builds 6191, 9222 and 1.0.0; the tests hold it to the real header.
 */
#ifndef PM_LLAMA_LIBRARY_H
#define PM_LLAMA_LIBRARY_H

#include <philomark/chooser.h>

#include <stdbool.h>

/* LLAMA_DEFAULT_SEED */
#define PM_LLAMA_RANDOM_SEED UINT32_MAX

/* llama_token_data_array */
typedef struct pm_llama_candidates {
    pm_choice *data;
    size_t size;
    int64_t selected;
    bool sorted;
} pm_llama_candidates;

/* llama_sampler */
typedef struct pm_llama_sampler {
    const struct pm_llama_methods *methods;
    void *state;
} pm_llama_sampler;

/* llama_sampler_i */
typedef struct pm_llama_methods {
    const char *(*name)(const pm_llama_sampler *sampler);
    void (*accept)(pm_llama_sampler *sampler, int32_t token);
    void (*apply)(pm_llama_sampler *sampler, pm_llama_candidates *candidates);
    void (*reset)(pm_llama_sampler *sampler);
    pm_llama_sampler *(*clone)(const pm_llama_sampler *sampler);
    void (*free)(pm_llama_sampler *sampler);
    /* Newer builds read more methods, all optional. Without them a draw stays on the host. */
    void (*later[32])(void);
} pm_llama_methods;

/* Each is the function llama_sampler_<name>. */
typedef struct pm_llama_library {
    pm_llama_sampler *(*init)(const pm_llama_methods *methods, void *state);
    void (*free)(pm_llama_sampler *sampler);
    pm_llama_sampler *(*init_mirostat)(int32_t vocab_size, uint32_t seed, float tau, float eta,
                                       int32_t m);
    pm_llama_sampler *(*init_mirostat_v2)(uint32_t seed, float tau, float eta);
    /* NULL in older builds. */
    pm_llama_sampler *(*init_adaptive_p)(float target, float decay, uint32_t seed);
} pm_llama_library;

/* Looks the functions up under a handle of dlopen, or RTLD_NEXT. False if they are not there. */
bool pm_llama_library_find(void *handle, pm_llama_library *library);

#endif
