#include "config/variants.h"

#include "base/array.h"
#include "base/error.h"
#include "config/keys.h"
#include "config/table.h"
#include "prf/context.h"

/* A config with one profile, which holds the defaults. */
static pm_status start_from(const pm_config *origin, pm_config **made, pm_error *error)
{
    static const char any_key[] = "key: 0";
    PM_TRY(pm_config_parse(any_key, strlen(any_key), NULL, made, error));
    (*made)->origin = pm_config_retain(origin);
    return PM_OK;
}

static pm_status keep_if_whole(pm_config **made, pm_status status)
{
    if (status != PM_OK) {
        pm_config_destroy(*made);
        *made = NULL;
    }
    return status;
}

pm_status pm_config_mark_alone(const pm_config *config, pm_config **alone, pm_error *error)
{
    PM_TRY(start_from(config, alone, error));
    const pm_profile *from = &config->profiles[config->active];
    pm_profile *to = (*alone)->profiles;
    to->key = from->key;
    to->key_list = from->key_list;
    to->key_b = from->key_b;
    to->source_b = from->source_b;
    to->algorithm = from->algorithm;
    to->for_scheme = from->for_scheme;
    to->prf = from->prf;
    to->context_width = from->context_width;
    return keep_if_whole(alone, pm_profile_resolve(*alone, to, error));
}

/* The ring being made. Its variants are every one of `marks` at each width with each tokenizer. */
typedef struct varying {
    pm_config *ring;
    PM_ARRAY(const pm_profile *) marks;
    PM_ARRAY(const char *) tokenizers;
} varying;

static pm_status add_tokenizer(varying *job, const char *path, pm_error *error)
{
    for (size_t i = 0; i < job->tokenizers.count; i++)
        if (strcmp(job->tokenizers.items[i], path) == 0)
            return PM_OK;
    char *kept = pm_config_allocate(job->ring, strlen(path) + 1);
    PM_TRY(pm_allocated(kept && PM_PUSH(job->tokenizers, kept), error));
    memcpy(kept, path, strlen(path) + 1);
    return PM_OK;
}

/* A config of its own checks the path and makes it absolute, as for any other setting. */
static pm_status add_given_tokenizer(varying *job, const char *path, pm_error *error)
{
    const pm_override settings[] = {{"key", "0"}, {"tokenizer", path}};
    pm_config *holder;
    PM_TRY(pm_config_create(NULL, settings, PM_COUNT(settings), &holder, error));
    const pm_status status = add_tokenizer(job, holder->profiles->tokenizer, error);
    pm_config_destroy(holder);
    return status;
}

static bool are_same_or_absent(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool pm_marks_vary_alike(const pm_mark *a, const pm_mark *b)
{
    return a->scheme == b->scheme && a->prf == b->prf &&
           memcmp(a->keys, b->keys, sizeof a->keys) == 0 &&
           a->settings.alpha == b->settings.alpha &&
           are_same_or_absent(a->settings.table, b->settings.table) &&
           a->settings.table_seed == b->settings.table_seed &&
           a->settings.table_size == b->settings.table_size;
}

static bool is_tried(const varying *job, const pm_profile *profile)
{
    for (size_t i = 0; i < job->marks.count; i++)
        if (pm_marks_vary_alike(&job->marks.items[i]->mark, &profile->mark))
            return true;
    return false;
}

static pm_status add_mark(varying *job, const pm_profile *profile, pm_error *error)
{
    return pm_allocated(is_tried(job, profile) || PM_PUSH(job->marks, profile), error);
}

/* Tries a profile's key with other settings, unless a config could not have them together. */
static pm_status add_other_mark(varying *job, const pm_profile *own, size_t algorithm, size_t prf,
                                const char *table, pm_error *error)
{
    pm_profile *other = pm_config_allocate(job->ring, sizeof *other);
    PM_TRY(pm_allocated(other, error));
    *other = *own;
    other->algorithm = (int32_t)algorithm;
    other->prf = (int32_t)prf;
    other->for_scheme.table = table;
    if (!pm_profile_takes(other, "prf") || pm_key_check_form(other, &own->source, NULL) != PM_OK)
        return PM_OK;
    pm_profile_drop_inherited(other);
    pm_error cause;
    if (other->prf != own->prf) { /* each keyed function makes its own key from the secret */
        const pm_status status = pm_key_load(job->ring, other, &other->source, &cause);
        if (status != PM_OK)
            return PM_FAIL(error, status, "profile \"%s\": read again, its secret %.300s",
                           own->name, cause.message);
    }
    const pm_status status = pm_profile_resolve(job->ring, other, &cause);
    if (status == PM_ERR_MEMORY)
        return pm_fail_memory(error);
    return status == PM_OK ? add_mark(job, other, error) : PM_OK;
}

static pm_status add_other_marks(varying *job, const pm_profile *own, pm_error *error)
{
    const pm_setting *table = pm_setting_find(pm_config_table, "sampling_table");
    for (size_t algorithm = 0; pm_scheme_at(algorithm); algorithm++) {
        for (size_t prf = 0; pm_prf_at(prf); prf++)
            PM_TRY(add_other_mark(job, own, algorithm, prf, NULL, error));
        for (size_t i = 0; table->choice(i); i++)
            PM_TRY(add_other_mark(job, own, algorithm, 0, table->choice(i), error));
    }
    return PM_OK;
}

static pm_status fill_ring(varying *job, pm_error *error)
{
    const size_t n_tokenizers = PM_MAX(job->tokenizers.count, 1);
    const size_t count = job->marks.count * PM_MAX_CONTEXT_WIDTH * n_tokenizers;
    if (count > PM_MAX_VARIANTS)
        return PM_FAIL(
            error, PM_ERR_LIMIT,
            "there are %zu settings to try, past the limit of %d: give fewer profiles or "
            "tokenizers",
            count, PM_MAX_VARIANTS);
    pm_profile *variants = pm_config_allocate(job->ring, count * sizeof *variants);
    PM_TRY(pm_allocated(variants, error));
    for (size_t i = 0; i < count; i++) {
        const size_t step = i / n_tokenizers % PM_MAX_CONTEXT_WIDTH;
        pm_profile *variant = &variants[i];
        *variant = *job->marks.items[i / n_tokenizers / PM_MAX_CONTEXT_WIDTH];
        /* The widths start from the profile's own, so that it comes first among equals. */
        variant->context_width = variant->mark.context_width =
            1 + (int32_t)(((size_t)variant->context_width - 1 + step) % PM_MAX_CONTEXT_WIDTH);
        variant->tokenizer = job->tokenizers.count ? job->tokenizers.items[i % n_tokenizers] : NULL;
        variant->exclusions = NULL;
        variant->repair_text = true;
    }
    job->ring->profiles = variants;
    job->ring->n_profiles = count;
    return PM_OK;
}

static pm_status vary(varying *job, const char *const *tokenizers, size_t n_tokenizers,
                      pm_error *error)
{
    const pm_config *config = job->ring->origin;
    for (size_t i = 0; i < config->n_profiles; i++) {
        PM_TRY(add_mark(job, &config->profiles[i], error));
        if (config->profiles[i].tokenizer)
            PM_TRY(add_tokenizer(job, config->profiles[i].tokenizer, error));
    }
    for (size_t i = 0; i < config->n_profiles; i++)
        PM_TRY(add_other_marks(job, &config->profiles[i], error));
    for (size_t i = 0; i < n_tokenizers; i++)
        PM_TRY(add_given_tokenizer(job, tokenizers[i], error));
    return fill_ring(job, error);
}

pm_status pm_config_vary(const pm_config *config, const char *const *tokenizers,
                         size_t n_tokenizers, pm_config **ring, pm_error *error)
{
    PM_TRY(start_from(config, ring, error));
    varying job = {.ring = *ring};
    const pm_status status = vary(&job, tokenizers, n_tokenizers, error);
    free(job.marks.items);
    free(job.tokenizers.items);
    return keep_if_whole(ring, status);
}
