/* A config as JSON: for people, for vLLM, and as what the fingerprint hashes. */
#include "base/error.h"
#include "base/json_write.h"
#include "base/tokenizer_files.h"
#include "config/table.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>

/* Interrupted scans store a fingerprint: changing what it hashes stops them from resuming. */
#define FINGERPRINT_SALT "philomark-fingerprint-v1"
#define FINGERPRINT_ROUNDS 100000

#define HIDDEN "(hidden)"

typedef enum json_purpose { DESCRIPTION, VLLM, FINGERPRINT } json_purpose;

typedef struct rendering {
    pm_json_writer json;
    json_purpose purpose;
    const pm_config *config;
} rendering;

void pm_string_destroy(char *string)
{
    if (string)
        OPENSSL_cleanse(string, strlen(string));
    free(string);
}

/* A file that is not named, or cannot be read, is the empty string. */
static void put_digest(pm_json_writer *json, const char *name, const char *path)
{
    uint8_t digest[PM_DIGEST_SIZE];
    char digits[2 * PM_DIGEST_SIZE + 1] = "";
    const int cause = path ? pm_digest_file(path, digest) : ENOENT;
    json->out->failed |= cause == ENOMEM;
    if (!cause)
        pm_hex(digits, digest, sizeof digest);
    pm_json_put_string(json, name, digits);
}

static void put_path(rendering *out, const pm_setting *setting, const char *path)
{
    if (out->purpose == FINGERPRINT && !(path && pm_setting_offers(setting, path)))
        put_digest(&out->json, setting->name, path);
    else
        pm_json_put_string(&out->json, setting->name, path);
}

static void put_ids(pm_json_writer *json, const char *name, const pm_id_set *set)
{
    pm_json_open(json, name, '[');
    for (size_t i = 0; i < set->count; i++)
        pm_json_put_integer(json, NULL, (uint64_t)set->ids[i]);
    pm_json_close(json, ']');
}

static void put_members(rendering *out, const char *name, pm_setting_table *table,
                        const pm_profile *profile, bool ring_wide);

/* A key longer than a raw key is a list of its limbs. */
static void put_key(pm_json_writer *json, const char *name, const pm_key *key, size_t size)
{
    if (size == PM_RAW_KEY_SIZE) {
        pm_json_put_integer(json, name, key->limbs[0]);
        return;
    }
    pm_json_open(json, name, '[');
    for (size_t i = 0; i < size / 8; i++)
        pm_json_put_integer(json, NULL, key->limbs[i]);
    pm_json_close(json, ']');
}

static void put_profiles(rendering *out, const char *name)
{
    pm_json_open(&out->json, name, '[');
    for (size_t i = 0; i < out->config->n_profiles; i++)
        put_members(out, NULL, pm_common_table, &out->config->profiles[i], false);
    pm_json_close(&out->json, ']');
}

static const void *field_of(const pm_profile *profile, const pm_setting *setting)
{
    return (const char *)profile + setting->offset;
}

static void put_setting(rendering *out, const pm_setting *setting, const pm_profile *profile)
{
    pm_json_writer *json = &out->json;
    const char *name = setting->name;
    const void *field = field_of(profile, setting);
    switch (setting->type) {
    case PM_TYPE_KEY:
        if (out->purpose == DESCRIPTION)
            pm_json_put_string(json, name, HIDDEN);
        else
            put_key(json, name, field, profile->mark.prf->key_size);
        break;
    case PM_TYPE_KEY_LIST: pm_json_put_string(json, name, HIDDEN); break; /* `key` has its digest */
    case PM_TYPE_TEXT: pm_json_put_string(json, name, *(const char *const *)field); break;
    case PM_TYPE_PATH: put_path(out, setting, *(const char *const *)field); break;
    case PM_TYPE_CHOICE:
        pm_json_put_string(json, name, setting->choice((size_t) * (const int32_t *)field));
        break;
    case PM_TYPE_INTEGER:
        if (setting->flags & PM_NULLABLE && *(const int32_t *)field == PM_UNLIMITED)
            pm_json_put_string(json, name, NULL);
        else
            pm_json_put_integer(json, name, (uint64_t) * (const int32_t *)field);
        break;
    case PM_TYPE_SEED: pm_json_put_integer(json, name, *(const uint64_t *)field); break;
    case PM_TYPE_REAL: pm_json_put_real(json, name, *(const double *)field); break;
    case PM_TYPE_FLOAT: pm_json_put_float(json, name, *(const float *)field); break;
    case PM_TYPE_FLAG: pm_json_put_flag(json, name, *(const bool *)field); break;
    case PM_TYPE_IDS: put_ids(json, name, field); break;
    case PM_TYPE_SAMPLING: put_members(out, name, pm_sampling_table, profile, false); break;
    case PM_TYPE_PROFILES: put_profiles(out, name); break;
    }
}

static bool has_default(const pm_setting *setting, const pm_profile *profile)
{
    if (setting->type == PM_TYPE_IDS && ((const pm_id_set *)field_of(profile, setting))->count == 0)
        return true;
    const pm_profile defaults = pm_default_profile();
    return memcmp(field_of(profile, setting), field_of(&defaults, setting), setting->size) == 0;
}

static bool is_written(json_purpose purpose, const pm_setting *setting, const pm_profile *profile)
{
    if (purpose == VLLM)
        return setting->flags & PM_VLLM;
    if (purpose == FINGERPRINT && setting->flags & PM_KEY_B)
        return setting->type == PM_TYPE_KEY && profile->source_b.setting;
    if (purpose == FINGERPRINT)
        return setting->flags & PM_ALWAYS_HASHED ||
               (setting->flags & PM_DETECTS && !has_default(setting, profile));
    if (setting->flags & PM_KEY_SOURCE)
        return setting == profile->source.setting || setting == profile->source_b.setting;
    if (setting->flags & PM_KEY_LABEL)
        return profile->source.setting->flags & PM_SECRET;
    if (setting->type == PM_TYPE_REAL)
        return !isnan(*(const double *)field_of(profile, setting));
    return !(setting->flags & PM_IGNORED);
}

/* An object of the ring's settings or of the profile's. A scheme's own follow `algorithm`. */
static void put_members(rendering *out, const char *name, pm_setting_table *table,
                        const pm_profile *profile, bool ring_wide)
{
    pm_json_open(&out->json, name, '{');
    for (size_t i = 0; table(i); i++) {
        const pm_setting *setting = table(i);
        if (ring_wide != !!(setting->flags & PM_RING_WIDE))
            continue;
        if (is_written(out->purpose, setting, profile))
            put_setting(out, setting, profile);
        if (field_of(profile, setting) != &profile->algorithm)
            continue;
        for (const pm_setting *own = profile->mark.scheme->settings; own->name; own++)
            if (is_written(out->purpose, own, profile))
                put_setting(out, own, profile);
    }
    pm_json_close(&out->json, '}');
}

static pm_status check_for_vllm(const pm_mark *mark, pm_error *error)
{
    if (!mark->scheme->can_mark)
        return PM_FAIL(error, PM_ERR_CONFIG, "vLLM cannot mark with algorithm %s",
                       mark->scheme->name);
    if (mark->prf != pm_philox_prf())
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "vLLM's own watermark knows only prf %s, so it cannot mark with prf %s. "
                       "Run vLLM with philomark's plug-in, which reads this config as it is",
                       pm_philox_prf()->name, mark->prf->name);
    return PM_OK;
}

static pm_status render(const pm_config *config, json_purpose purpose, char **json, pm_error *error)
{
    if (json)
        *json = NULL;
    if (!config || !json)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config or json is NULL");
    if (purpose == VLLM)
        PM_TRY(check_for_vllm(pm_config_mark(config), error));
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return pm_fail_memory(error);
    pm_buffer text = {.is_secret = true};
    rendering out = {{.out = &text, .style = PM_JSON_SPACED}, purpose, config};
    const locale_t callers = uselocale(plain);
    put_members(&out, NULL, pm_common_table, &config->profiles[config->active], purpose != VLLM);
    uselocale(callers);
    freelocale(plain);
    pm_buffer_append(&text, "", 1);
    if (text.failed) {
        pm_buffer_free(&text);
        return pm_fail_memory(error);
    }
    *json = text.data;
    return PM_OK;
}

pm_status pm_config_describe(const pm_config *config, char **json, pm_error *error)
{
    return render(config, DESCRIPTION, json, error);
}

pm_status pm_config_export_vllm(const pm_config *config, char **json, pm_error *error)
{
    return render(config, VLLM, json, error);
}

pm_status pm_config_fingerprint(const pm_config *config, char fingerprint[PM_FINGERPRINT_SIZE],
                                pm_error *error)
{
    if (!fingerprint)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "fingerprint is NULL");
    char *json;
    PM_TRY(render(config, FINGERPRINT, &json, error));
    uint8_t hash[PM_FINGERPRINT_SIZE / 2];
    const int done = PKCS5_PBKDF2_HMAC(json, (int)strlen(json), (const uint8_t *)FINGERPRINT_SALT,
                                       strlen(FINGERPRINT_SALT), FINGERPRINT_ROUNDS, EVP_sha256(),
                                       sizeof hash, hash);
    pm_string_destroy(json);
    if (!done)
        return PM_FAIL(error, PM_ERR_MEMORY, "OpenSSL's PBKDF2 failed");
    pm_hex(fingerprint, hash, sizeof hash);
    return PM_OK;
}
