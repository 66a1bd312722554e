/* Kernels that run the rules shared by host and device on their own, outside any draw. */
#ifndef PM_GPU_CHECK_PROBES_H
#define PM_GPU_CHECK_PROBES_H

#include "sampling/noise.h"
#include "sampling/rules.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Gives each token its word and its uniform's bits. Without a context, `words` is the input. */
typedef struct prf_probe {
    uint64_t key;
    const int32_t *context, *tokens;
    uint32_t *words, *uniforms;
    int32_t width, count;
} prf_probe;

pm_status probe_prf(const prf_probe *probe, pm_error *error);

/* Gives each token its tile's word and its own, under version 2. */
typedef struct version2_probe {
    const int32_t *context, *tokens;
    uint32_t *tile_words, *words;
    int32_t width, count;
    pm_key key;
} version2_probe;

pm_status probe_version2(const version2_probe *probe, pm_error *error);

typedef enum formula {
    FORMULA_NOISE,
    FORMULA_CEILING,
    FORMULA_CLOCK_NOISE,
    FORMULA_TILE_CEILING,
    FORMULA_FLOAT16,
    FORMULA_LOGARITHM,
    FORMULA_PENALTY,
    FORMULA_PROBABILITY,
    FORMULAS
} formula;

/* One of the formulas that must round alike on both sides, on inputs made from `word`. */
PM_INLINE float evaluate(formula which, uint32_t word)
{
    const pm_sampling_params settings = {1.0f, 0, 1.0f, 0.0f, 1.3f, 0.7f, 0.1f};
    const uint16_t half = (uint16_t)(word >> 16);
    const float any = pm_without_nan(pm_bits_float(word));
    switch (which) {
    case FORMULA_NOISE: return pm_noise(word);
    case FORMULA_CEILING: return pm_noise_ceiling(word);
    case FORMULA_CLOCK_NOISE: return pm_clock_noise(pm_clock(word, 0, word * PM_PHILOX_W0));
    case FORMULA_TILE_CEILING: return pm_tile_ceiling(word);
    case FORMULA_FLOAT16: return pm_logit_at(&half, PM_FLOAT16, 0);
    case FORMULA_LOGARITHM: return pm_probability_logit(any);
    case FORMULA_PENALTY: return pm_penalize(any, &settings, word % 7);
    default:
        return pm_probability(-40.0f * pm_uniform(word), 0.3f, 0.9f,
                              pm_nucleus_mass((uint64_t)(word | 1) << 20, 0.9f));
    }
}

/* The words of a sweep rise by `stride`, and their low bytes vary. */
PM_INLINE uint32_t swept_word(uint32_t index, uint32_t stride)
{
    return index * stride + index % 251;
}

/* Evaluates a formula on the first `count` words of a sweep. */
typedef struct formula_probe {
    float *values;
    formula which;
    uint32_t count, stride;
} formula_probe;

pm_status probe_formula(const formula_probe *probe, pm_error *error);

#ifdef __cplusplus
}
#endif

#endif
