/*
 * SGLang's Gumbel mark. It is scored as ours is, but under another keyed function, and with two
 * keys a keyed coin says which of them a context used.
 */
#include "schemes/scheme.h"

#include "base/error.h"
#include "prf/murmur.h"
#include "schemes/gumbel/score.h"

/* SGLang marks no more contexts than this in one answer. */
#define MARKED_CONTEXTS 4096

static const pm_setting settings[] = {
    {"mixing_probability", PM_TYPE_REAL, PM_DETECTS | PM_OPEN_RANGE,
     PM_MEMBER(pm_scheme_settings, mixing_probability), PM_RANGE(0, 1)},
    {.name = NULL},
};

static pm_status prepare(pm_mark *mark, pm_error *error)
{
    const double share_of_a = mark->settings.mixing_probability;
    if (!mark->dual_key && share_of_a != PM_EVEN_MIXING)
        return PM_FAIL(
            error, PM_ERR_CONFIG,
            "mixing_probability needs a second key: give key_b, key_b_file or key_b_env");
    mark->prf = pm_murmur_prf();
    mark->keys[0] = pm_murmur_keys(mark->keys[0].limbs[0], mark->keys[1].limbs[0],
                                   (uint32_t)(share_of_a * 0x1p32));
    mark->settings.alpha = 0; /* each token is scored under one key alone */
    return PM_OK;
}

/*
 * SGLang marks a context's hash only once. Contexts with the same hash also give a token the same
 * score, and anyone can find such contexts, so counting them apart would break the p-value.
 */
const pm_scheme *pm_sglang_gumbel_scheme(void)
{
    static const pm_scheme scheme = {.name = "sglang_gumbel",
                                     .settings = settings,
                                     .key_form = PM_HEX_KEYS,
                                     .shortens_key = true,
                                     .prepare = prepare,
                                     .repeat_unit = PM_SAME_HASH,
                                     .needs_whole_context = true,
                                     .max_scored = MARKED_CONTEXTS,
                                     .words_per_token = 1,
                                     PM_GUMBEL_SCORING};
    return &scheme;
}
