/* A config as JSON: for people, for vLLM, and as what the fingerprint hashes. */
#include "base/error.h"
#include "base/files.h"
#include "config/keys.h"
#include "config/table.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>

/* Interrupted scans store a fingerprint: changing what it hashes stops them from resuming. */
#define FINGERPRINT_SALT "philomark-fingerprint-v1"
#define FINGERPRINT_ROUNDS 100000

typedef enum json_purpose { DESCRIPTION, VLLM, FINGERPRINT } json_purpose;

/* Text that grows. It may hold keys, so it leaves no copy behind. */
typedef struct writer {
    json_purpose purpose;
    char *text;
    size_t length, capacity;
    bool failed;
} writer;

void pm_string_destroy(char *string)
{
    if (string)
        OPENSSL_cleanse(string, strlen(string));
    free(string);
}

/* Appends a piece of fewer than 64 bytes. */
__attribute__((format(printf, 2, 3))) static void put(writer *out, const char *format, ...)
{
    enum { LONGEST_PIECE = 64 };
    if (out->length + LONGEST_PIECE > out->capacity && !out->failed) {
        out->capacity = 2 * out->capacity + 1024;
        char *larger = malloc(out->capacity);
        if (larger && out->text)
            memcpy(larger, out->text, out->length + 1);
        pm_string_destroy(out->text);
        out->text = larger;
    }
    out->failed |= !out->text;
    if (out->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    out->length += (size_t)vsnprintf(out->text + out->length, LONGEST_PIECE, format, arguments);
    va_end(arguments);
}

/* The comma that a member or an item needs unless it is the first. */
static void put_comma(writer *out)
{
    if (!out->failed && !strchr("{[", out->text[out->length - 1]))
        put(out, ", ");
}

/* The reader has refused control characters in values, but a folder's name may hold some. */
static void put_string(writer *out, const char *text)
{
    if (!text) {
        put(out, "null");
        return;
    }
    put(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c < 0x20 || *c == 0x7F)
            put(out, "\\u%04x", *c);
        else
            put(out, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
    }
    put(out, "\"");
}

/* The fewest digits that read back as the same number. */
static void put_real(writer *out, double value, bool single)
{
    char text[32];
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        const double parsed = strtod(text, NULL);
        if ((single ? (float)parsed : parsed) == value)
            break;
    }
    put(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

static void put_contents(writer *out, const char *path)
{
    uint8_t digest[PM_DIGEST_SIZE];
    const int cause = path ? pm_digest_file(path, digest) : ENOENT;
    out->failed |= cause == ENOMEM;
    put(out, "\"");
    for (size_t i = 0; !cause && i < sizeof digest; i++)
        put(out, "%02x", digest[i]);
    put(out, "\"");
}

static void put_ids(writer *out, const pm_id_set *set)
{
    put(out, "[");
    for (size_t i = 0; i < set->count; i++)
        put(out, "%s%d", i ? ", " : "", set->ids[i]);
    put(out, "]");
}

static void put_members(writer *out, const pm_setting *table, const pm_config *config,
                        const pm_profile *profile, bool ring_wide);

static void put_profiles(writer *out, const pm_config *config)
{
    put(out, "[");
    for (size_t i = 0; i < config->n_profiles; i++) {
        put_comma(out);
        put_members(out, pm_config_table(), config, &config->profiles[i], false);
    }
    put(out, "]");
}

static const void *field_of(const pm_profile *profile, const pm_setting *setting)
{
    return (const char *)profile + setting->offset;
}

static void put_value(writer *out, const pm_setting *setting, const pm_config *config,
                      const pm_profile *profile)
{
    const void *field = field_of(profile, setting);
    switch (setting->type) {
    case PM_TYPE_KEY:
        if (out->purpose == DESCRIPTION)
            put_string(out, "(hidden)");
        else
            put(out, "%" PRIu64, profile->key);
        break;
    case PM_TYPE_TEXT: put_string(out, *(const char *const *)field); break;
    case PM_TYPE_PATH:
        if (out->purpose == FINGERPRINT)
            put_contents(out, *(const char *const *)field);
        else
            put_string(out, *(const char *const *)field);
        break;
    case PM_TYPE_CHOICE: put_string(out, setting->choices[*(const int32_t *)field]); break;
    case PM_TYPE_INTEGER:
        if (setting->flags & PM_NULLABLE && *(const int32_t *)field == PM_UNLIMITED)
            put(out, "null");
        else
            put(out, "%d", *(const int32_t *)field);
        break;
    case PM_TYPE_REAL: put_real(out, *(const double *)field, false); break;
    case PM_TYPE_FLOAT: put_real(out, *(const float *)field, true); break;
    case PM_TYPE_FLAG: put(out, "%s", *(const bool *)field ? "true" : "false"); break;
    case PM_TYPE_IDS: put_ids(out, field); break;
    case PM_TYPE_SAMPLING: put_members(out, pm_sampling_table(), config, profile, false); break;
    case PM_TYPE_PROFILES: put_profiles(out, config); break;
    }
}

static bool is_written(json_purpose purpose, const pm_setting *setting, const pm_profile *profile)
{
    if (purpose == VLLM)
        return setting->type == PM_TYPE_KEY || setting->flags & PM_VLLM;
    if (purpose == FINGERPRINT)
        return setting->type == PM_TYPE_KEY || setting->type == PM_TYPE_PROFILES ||
               setting->flags & PM_DETECTS;
    if (setting->flags & PM_KEY_SOURCE)
        return setting == profile->source.setting;
    if (setting->flags & PM_KEY_LABEL)
        return profile->source.setting->flags & PM_SECRET;
    if (setting->type == PM_TYPE_REAL)
        return !isnan(*(const double *)field_of(profile, setting));
    return !(setting->flags & PM_IGNORED);
}

/* An object of either the ring's settings or the profile's own. */
static void put_members(writer *out, const pm_setting *table, const pm_config *config,
                        const pm_profile *profile, bool ring_wide)
{
    put(out, "{");
    for (const pm_setting *setting = table; setting->name; setting++) {
        if (ring_wide != !!(setting->flags & PM_RING_WIDE) ||
            !is_written(out->purpose, setting, profile))
            continue;
        put_comma(out);
        put(out, "\"%s\": ", setting->name);
        put_value(out, setting, config, profile);
    }
    put(out, "}");
}

static pm_status render(const pm_config *config, json_purpose purpose, char **json, pm_error *error)
{
    if (json)
        *json = NULL;
    if (!config || !json)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config or json is NULL");
    writer out = {.purpose = purpose};
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain) {
        const locale_t callers = uselocale(plain);
        put_members(&out, pm_config_table(), config, &config->profiles[config->active],
                    purpose != VLLM);
        uselocale(callers);
        freelocale(plain);
    }
    if (!plain || out.failed) {
        pm_string_destroy(out.text);
        return PM_FAIL(error, PM_ERR_MEMORY, "out of memory for a config's JSON");
    }
    *json = out.text;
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
    for (size_t i = 0; i < sizeof hash; i++)
        snprintf(fingerprint + 2 * i, 3, "%02x", hash[i]);
    return PM_OK;
}
