/* Our Gumbel mark, under one key or two. */
#include "schemes/scheme.h"

#include "base/error.h"
#include "schemes/gumbel/derive.h"
#include "schemes/gumbel/score.h"

/* vLLM's config has `alpha` for one key too, where it changes nothing. */
static const pm_setting settings[] = {
    {"alpha", PM_TYPE_REAL, PM_VLLM | PM_ALWAYS_HASHED, PM_MEMBER(pm_scheme_settings, alpha),
     PM_RANGE(0, 1)},
    {.name = NULL},
};

static pm_status prepare_one_key(pm_mark *mark, pm_error *error)
{
    (void)error;
    mark->settings.alpha = 0;
    return PM_OK;
}

static pm_status prepare_two_keys(pm_mark *mark, pm_error *error)
{
    if (mark->prf->key_size != PM_RAW_KEY_SIZE)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "prf %s has no dual key, since keys A and B are raw keys of 64 bits. Use "
                       "algorithm gumbel, and let opening_nats vary the answers",
                       mark->prf->name);
    mark->dual_key = true;
    PM_TRY(pm_key_derive(&mark->keys[0], "key_a", error));
    return pm_key_derive(&mark->keys[1], "key_b", error);
}

#define GUMBEL_SCHEME                                                                              \
    .settings = settings, .can_mark = true, .repeat_unit = PM_SAME_CONTEXT, PM_GUMBEL_SCORING

const pm_scheme *pm_gumbel_scheme(void)
{
    static const pm_scheme scheme = {
        .name = "gumbel", .prepare = prepare_one_key, .words_per_token = 1, GUMBEL_SCHEME};
    return &scheme;
}

const pm_scheme *pm_dual_key_scheme(void)
{
    static const pm_scheme scheme = {.name = "dual_key_gumbel",
                                     .prepare = prepare_two_keys,
                                     .words_per_token = 2,
                                     GUMBEL_SCHEME};
    return &scheme;
}
