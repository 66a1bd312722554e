#include "preload.h"

#include "sampling/rules.h"

/* Declares a function that takes the place of llama.cpp's, and begins its definition. */
#define HOOK(...)                                                                                  \
    PM_API pm_llama_sampler *__VA_ARGS__;                                                          \
    pm_llama_sampler *__VA_ARGS__

/* Within a hook: the function that it hides. */
#define ORIGINAL(name) ((__typeof__(name) *)pm_preload_original(#name))

#define QUOTE(text) #text
#define TEXT_OF(macro) QUOTE(macro)
#define LOW_TEMPERATURE_TEXT TEXT_OF(PM_LOW_TEMPERATURE)

/* ---- The samplers that draw ---- */

HOOK(llama_sampler_init_dist(uint32_t seed))
{
    return pm_preload_marker(&(pm_llama_draw){.kind = PM_LLAMA_DIST, .seed = seed});
}

HOOK(llama_sampler_init_mirostat(int32_t vocab_size, uint32_t seed, float tau, float eta,
                                 int32_t m))
{
    return pm_preload_marker(&(pm_llama_draw){PM_LLAMA_MIROSTAT, seed, tau, eta, vocab_size, m});
}

HOOK(llama_sampler_init_mirostat_v2(uint32_t seed, float tau, float eta))
{
    return pm_preload_marker(&(pm_llama_draw){PM_LLAMA_MIROSTAT_V2, seed, tau, eta, 0, 0});
}

HOOK(llama_sampler_init_adaptive_p(float target, float decay, uint32_t seed))
{
    return pm_preload_marker(&(pm_llama_draw){PM_LLAMA_ADAPTIVE_P, seed, target, decay, 0, 0});
}

/* ---- The samplers that can leave little choice. They are only watched. ---- */

static void warn_if_greedy(bool is_greedy)
{
    if (is_greedy)
        pm_preload_warn_once("a request is greedy (temperature 0, top_k 1, top_p 0 or min_p 1), so "
                             "its text is unmarked: the mark needs a choice between tokens");
}

static void watch_temperature(float temperature)
{
    pm_sampling_params sampling = pm_neutral_sampling();
    sampling.temperature = temperature;
    const bool is_greedy = pm_is_greedy(&sampling);
    warn_if_greedy(is_greedy);
    if (!is_greedy && temperature < PM_LOW_TEMPERATURE)
        pm_preload_warn_once("a request has a temperature below " LOW_TEMPERATURE_TEXT
                             ", so its mark may be too weak to find");
}

HOOK(llama_sampler_init_greedy(void))
{
    warn_if_greedy(true);
    return ORIGINAL(llama_sampler_init_greedy)();
}

HOOK(llama_sampler_init_temp(float temperature))
{
    watch_temperature(temperature);
    return ORIGINAL(llama_sampler_init_temp)(temperature);
}

HOOK(llama_sampler_init_temp_ext(float temperature, float range, float exponent))
{
    watch_temperature(temperature + PM_MAX(range, 0.0f));
    return ORIGINAL(llama_sampler_init_temp_ext)(temperature, range, exponent);
}

HOOK(llama_sampler_init_top_k(int32_t k))
{
    warn_if_greedy(k == 1);
    return ORIGINAL(llama_sampler_init_top_k)(k);
}

HOOK(llama_sampler_init_top_p(float p, size_t min_keep))
{
    warn_if_greedy(p <= 0.0f && min_keep <= 1);
    return ORIGINAL(llama_sampler_init_top_p)(p, min_keep);
}

HOOK(llama_sampler_init_min_p(float p, size_t min_keep))
{
    warn_if_greedy(p >= 1.0f && min_keep <= 1);
    return ORIGINAL(llama_sampler_init_min_p)(p, min_keep);
}

/* ---- Drafts ---- */

/*
 * With --spec-draft-sampling probabilistic, libllama-common checks a draft by rejection sampling,
 * which picks tokens past the sampler. Its other check, by matching, draws from the same
 * distribution, and through the sampler. Both are C++, so a name also fixes the arguments.
 */
#define CHECK_BY_MATCHING                                                                          \
    "_Z34common_sampler_sample_and_accept_nP14common_samplerP13llama_"                             \
    "contextRKSt6vectorIiSaIiEES7_b"
#define CHECK_BY_REJECTION                                                                         \
    "_Z44common_sampler_sample_and_accept_n_rejectionP14common_samplerP13llama_contextRKSt6vector" \
    "IiSaIiEES7_RKS3_IS3_I16llama_token_dataSaIS8_EESaISA_EEb"

/* A std::vector, which is returned in memory as this is, and may be moved by copying. */
typedef struct vector {
    void *begin, *end, *limit;
} vector;

PM_API vector pm_check_draft_by_rejection(void *sampler, void *context, const vector *rows,
                                          const vector *draft, const vector *draft_probabilities,
                                          bool grammar_first) __asm__(CHECK_BY_REJECTION);

vector pm_check_draft_by_rejection(void *sampler, void *context, const vector *rows,
                                   const vector *draft, const vector *draft_probabilities,
                                   bool grammar_first)
{
    (void)draft_probabilities;
    vector (*check)(void *, void *, const vector *, const vector *, bool) =
        pm_preload_original(CHECK_BY_MATCHING);
    return check(sampler, context, rows, draft, grammar_first);
}
