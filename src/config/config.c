/* A config's life: the layers of settings, the keys, and what callers may ask of it. */
#include "config/config.h"

#include "base/error.h"
#include "base/files.h"
#include "base/sized.h"
#include "config/keys.h"
#include "config/reader.h"
#include "config/redact.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <openssl/crypto.h>
#include <stdalign.h>

struct pm_chunk {
    struct pm_chunk *next;
    size_t size;
    alignas(max_align_t) char bytes[];
};

void *pm_config_allocate(pm_config *config, size_t size)
{
    struct pm_chunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk)
        return NULL;
    chunk->next = config->chunks;
    chunk->size = size;
    config->chunks = chunk;
    return chunk->bytes;
}

pm_config *pm_config_retain(const pm_config *config)
{
    pm_config *shared = (pm_config *)config;
    __atomic_add_fetch(&shared->n_users, 1, __ATOMIC_RELAXED);
    return shared;
}

void pm_config_destroy(pm_config *config)
{
    if (!config || __atomic_sub_fetch(&config->n_users, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    while (config->chunks) {
        struct pm_chunk *chunk = config->chunks;
        config->chunks = chunk->next;
        OPENSSL_cleanse(chunk->bytes, chunk->size);
        free(chunk);
    }
    pm_config_destroy(config->origin);
    free(config);
}

size_t pm_config_find(const pm_config *config, const char *name)
{
    size_t index = 0;
    while (index < config->n_profiles && strcmp(config->profiles[index].name, name) != 0)
        index++;
    return index;
}

static pm_status load_key(const pm_reader *reader, pm_profile *profile, pm_key_source *source)
{
    pm_error cause;
    const pm_status status = pm_key_load(reader->config, profile, source, &cause);
    if (status == PM_OK)
        return PM_OK;
    char where[200] = "";
    if (source->where)
        pm_redact(source->where, where, sizeof where);
    return PM_READER_FAIL(reader, source->line, status, "%s%s%s %s", source->setting->name,
                          *where ? " " : "", where, cause.message);
}

void pm_profile_drop_inherited(pm_profile *profile)
{
    if (!pm_profile_takes(profile, "prf"))
        profile->prf = pm_default_profile().prf;
    if (!pm_profile_takes(profile, "key_b"))
        profile->source_b = (pm_key_source){0};
    if (!profile->source_b.setting)
        profile->key_b = (pm_key){{0}};
    if (!(profile->source.setting->flags & PM_LIST_SOURCE))
        profile->key_list = (pm_key_list){0};
    if (!pm_profile_takes(profile, "sampling_table"))
        profile->for_scheme.table = NULL;
}

static pm_status load_keys(const pm_reader *reader, pm_profile *profile)
{
    if (!profile->source.setting)
        return PM_READER_FAIL(
            reader, 0, PM_ERR_KEY, "profile \"%s\" has no key: give one of %s", profile->name,
            pm_key_source_names(pm_scheme_at((size_t)profile->algorithm)->key_form));
    pm_profile_drop_inherited(profile);
    PM_TRY(load_key(reader, profile, &profile->source));
    return profile->source_b.setting ? load_key(reader, profile, &profile->source_b) : PM_OK;
}

pm_status pm_profile_resolve(pm_config *config, pm_profile *profile, pm_error *error)
{
    const pm_prf *prf = pm_prf_at((size_t)profile->prf);
    const pm_scheme *scheme = pm_scheme_at((size_t)profile->algorithm);
    const bool has_key_b = profile->source_b.setting != NULL;
    profile->mark = (pm_mark){
        .scheme = scheme,
        .prf = prf,
        .version = prf->version,
        .settings = profile->for_scheme,
        .keys = {profile->key, has_key_b ? profile->key_b : profile->key},
        .dual_key = has_key_b,
        .context_width = profile->context_width,
        .repeats = (pm_repeat_mode)profile->repeats,
        .max_history = profile->max_history,
        .opening_eighths = profile->opening_nats > 0 ? (int32_t)ceil(8 * profile->opening_nats) : 0,
        .key_list = profile->key_list,
    };
    for (size_t i = 0; prf->absorb_key && i < PM_COUNT(profile->mark.keys); i++)
        prf->absorb_key(&profile->mark.keys[i]);
    if (scheme->derived_size) {
        profile->mark.derived = pm_config_allocate(config, scheme->derived_size(&profile->mark));
        PM_TRY(pm_allocated(profile->mark.derived, error));
    }
    return scheme->prepare(&profile->mark, error);
}

static pm_status finish_profiles(const pm_reader *reader)
{
    pm_config *config = reader->config;
    const char *active = config->profiles[0].active;
    config->active = active ? pm_config_find(config, active) : 0;
    if (active && config->active == config->n_profiles) {
        char shown[128];
        pm_redact(active, shown, sizeof shown);
        return PM_READER_FAIL(reader, 0, PM_ERR_CONFIG,
                              "active is \"%s\", but no profile has that name", shown);
    }
    for (size_t i = 0; i < config->n_profiles; i++) {
        config->profiles[i].active = config->profiles[config->active].name;
        PM_TRY(load_keys(reader, &config->profiles[i]));
        pm_error cause;
        const pm_status status = pm_profile_resolve(config, &config->profiles[i], &cause);
        if (status != PM_OK)
            return PM_READER_FAIL(reader, 0, status, "profile \"%s\": %s", config->profiles[i].name,
                                  cause.message);
    }
    return PM_OK;
}

/* Where a config comes from. */
typedef struct recipe {
    const char *yaml;
    size_t length;
    const char *origin;
    const char *folder;
    const pm_override *overrides;
    size_t n_overrides;
} recipe;

/* The defaults, then the file, then the overrides, then each profile's own settings. */
static pm_status read_layers(const recipe *from, pm_reader *file, pm_reader *program,
                             pm_profile *top)
{
    PM_TRY(pm_reader_parse(file, from->yaml, from->length));
    PM_TRY(pm_read_top_level(file, top));
    PM_TRY(pm_reader_gather(program, from->overrides, from->n_overrides));
    PM_TRY(pm_read_top_level(program, top));
    PM_TRY(pm_read_profiles(program->profiles ? program : file, top));
    PM_TRY(pm_check_top_level(file));
    PM_TRY(pm_check_top_level(program));
    return finish_profiles(file);
}

static pm_status build(const recipe *from, pm_config **result, pm_error *error)
{
    pm_config *config = calloc(1, sizeof *config);
    const locale_t plain = config ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : (locale_t)0;
    if (!plain) {
        free(config);
        return pm_fail_memory(error);
    }
    config->n_users = 1;
    pm_reader file = {config, from->origin, from->folder, .has_lines = true, .error = error};
    pm_reader program = {config, "config", .error = error};
    pm_profile top = pm_default_profile();

    const locale_t callers = uselocale(plain); /* so that 0.1 is a number in every country */
    const pm_status status = read_layers(from, &file, &program, &top);
    uselocale(callers);

    freelocale(plain);
    OPENSSL_cleanse(&top, sizeof top);
    pm_reader_close(&file);
    pm_reader_close(&program);
    if (status == PM_OK)
        *result = config;
    else
        pm_config_destroy(config);
    return status;
}

static pm_status build_from_file(const char *path, recipe from, pm_config **config, pm_error *error)
{
    char *yaml;
    const int cause = pm_read_file(path, PM_MAX_CONFIG_BYTES, &yaml, &from.length);
    if (cause == EFBIG)
        return PM_FAIL(error, PM_ERR_LIMIT, "%s: larger than the limit of 1 MiB", path);
    if (cause) {
        /* The "path" may be a key, or a whole config, given in the wrong place. */
        char shown[300];
        pm_redact(path, shown, sizeof shown);
        const bool surely_a_path = strchr(path, '/') && !strchr(path, ':');
        return pm_fail_io(error, cause, "read the config", surely_a_path ? path : shown);
    }

    const char *slash = strrchr(path, '/');
    char *folder = strndup(path, slash ? (size_t)(slash - path) + 1 : 0);
    from.yaml = yaml;
    from.origin = path;
    from.folder = folder;
    const pm_status status = folder ? build(&from, config, error) : pm_fail_memory(error);
    OPENSSL_cleanse(yaml, from.length);
    free(yaml);
    free(folder);
    return status;
}

pm_status pm_config_create(const char *path, const pm_override *overrides, size_t n_overrides,
                           pm_config **config, pm_error *error)
{
    if (config)
        *config = NULL;
    if (!config || (!overrides && n_overrides))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config or overrides is NULL");
    const recipe from = {"", 0, "config", NULL, overrides, n_overrides};
    return path ? build_from_file(path, from, config, error) : build(&from, config, error);
}

pm_status pm_config_load(const char *path, pm_config **config, pm_error *error)
{
    if (config)
        *config = NULL;
    if (!path)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "the config's path is NULL");
    return pm_config_create(path, NULL, 0, config, error);
}

pm_status pm_config_parse(const char *yaml, size_t length, const char *folder, pm_config **config,
                          pm_error *error)
{
    if (config)
        *config = NULL;
    if (!config || (!yaml && length))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config or yaml is NULL");
    const recipe from = {yaml ? yaml : "", length, "config", folder, NULL, 0};
    return build(&from, config, error);
}

const pm_mark *pm_config_mark(const pm_config *config)
{
    return config ? &config->profiles[config->active].mark : NULL;
}

pm_status pm_config_marking_profile(const pm_config *config, const char *name,
                                    const pm_profile **profile, pm_error *error)
{
    if (!config)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config is NULL");
    const size_t index = name ? pm_config_find(config, name) : config->active;
    if (name && index == config->n_profiles) {
        char shown[128];
        pm_redact(name, shown, sizeof shown);
        return PM_FAIL(error, PM_ERR_CONFIG, "the config has no profile named \"%s\"", shown);
    }
    *profile = &config->profiles[index];
    const pm_mark *mark = &(*profile)->mark;
    if (mark->scheme->can_mark && mark->prf->can_mark)
        return PM_OK;
    return PM_FAIL(error, PM_ERR_CONFIG, "philomark detects %s, but cannot mark with it",
                   mark->scheme->can_mark ? mark->prf->name : mark->scheme->name);
}

bool pm_profile_sets_opening(const pm_profile *profile)
{
    return !isnan(profile->opening_nats);
}

void pm_profile_copy_mark(const pm_profile *profile, int32_t default_nats, pm_mark *mark)
{
    *mark = profile->mark;
    if (!pm_profile_sets_opening(profile))
        mark->opening_eighths = 8 * default_nats;
}

void pm_config_warnings(const pm_config *config, pm_warning_fn warn, void *user)
{
    for (size_t i = 0; config && warn && i < config->n_profiles; i++) {
        const pm_profile *profile = &config->profiles[i];
        pm_error warning;
        if (!profile->deduplicate_scores) {
            pm_explain(&warning,
                       "profile \"%s\" has deduplicate_scores off: repetitive text will be flagged "
                       "far more often than its p-value says",
                       profile->name);
            warn(user, warning.message);
        }
        if (profile->for_scheme.table && profile->for_scheme.table_size < PM_SOUND_TABLE_SIZE) {
            pm_explain(&warning,
                       "profile \"%s\" has a sampling_table_size below %d: unmarked text may be "
                       "flagged more often than its p-value says",
                       profile->name, PM_SOUND_TABLE_SIZE);
            warn(user, warning.message);
        }
        if (profile->key_label_is_empty && profile->source.setting->flags & PM_SECRET) {
            pm_explain(&warning,
                       "profile \"%s\" leaves key_label empty, which is taken as \"%s\"; write the "
                       "label out, as each label gives another key",
                       profile->name, profile->key_label);
            warn(user, warning.message);
        }
    }
}

pm_status pm_config_get_info(const pm_config *config, pm_config_info *info, pm_error *error)
{
    if (!config)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config is NULL");
    PM_TRY(PM_CHECK_SIZED(pm_config_info, info, error));
    const pm_config_info found = {
        .n_profiles = config->n_profiles,
        .active = config->active,
        .min_scored_tokens = (size_t)config->profiles[0].min_scored_tokens,
        .p_value_threshold = config->profiles[0].p_value_threshold,
        .repair_text = config->profiles[0].repair_text,
    };
    return PM_WRITE_SIZED(info, &found);
}

static const char *file_of(const pm_key_source *source)
{
    return source->setting && source->setting->type == PM_TYPE_PATH ? source->where : NULL;
}

pm_status pm_config_get_profile(const pm_config *config, size_t index, pm_profile_info *info,
                                pm_error *error)
{
    if (!config)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config is NULL");
    PM_TRY(PM_CHECK_SIZED(pm_profile_info, info, error));
    if (index >= config->n_profiles)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "no profile %zu in a ring of %zu", index,
                       config->n_profiles);
    const pm_profile *profile = &config->profiles[index];
    const pm_profile_info found = {
        .name = profile->name,
        .algorithm = profile->mark.scheme->name,
        .key_source = profile->source.setting->name,
        .tokenizer = profile->tokenizer,
        .exclusions = profile->exclusions,
        .context_width = (size_t)profile->context_width,
        .key_path = file_of(&profile->source),
        .has_short_key = pm_has_short_key(profile) || profile->mark.scheme->shortens_key,
        .key_b_path = file_of(&profile->source_b),
        .sampling_table = profile->for_scheme.table,
    };
    return PM_WRITE_SIZED(info, &found);
}
