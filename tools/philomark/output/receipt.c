#include "output/receipt.h"

#include "base/error.h"
#include "cli/cli.h"
#include "output/jws.h"
#include "output/signing_key.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <time.h>

enum { PUBLIC_KEY_BYTES = 32 };

struct pm_signer {
    EVP_PKEY *key;
    char public_key[PUBLIC_KEY_BYTES];
    double threshold;
    pm_buffer schemes; /* Those of the ring, once each, with commas between. */
    struct signed_profile {
        size_t scheme_start, scheme_end; /* In `schemes`. */
        size_t context_width;
    } profiles[];
};

pm_status pm_subject_of(const pm_record *record, pm_subject *subject, pm_error *error)
{
    pm_buffer ids = {0};
    pm_json_writer json = {.out = &ids};
    subject->is_ids = !record->text.data;
    if (subject->is_ids)
        pm_write_ids(&json, NULL, record->tokens, record->n_tokens);
    const pm_slice bytes = subject->is_ids ? pm_buffer_slice(&ids) : record->text;
    const bool is_digested = !ids.failed && pm_sha256(bytes, subject->sha256);
    pm_buffer_free(&ids);
    return pm_allocated(is_digested, error);
}

static pm_slice scheme_of(const pm_signer *signer, size_t profile)
{
    return pm_slice_part(pm_buffer_slice(&signer->schemes), signer->profiles[profile].scheme_start,
                         signer->profiles[profile].scheme_end);
}

static void add_profile(pm_signer *signer, size_t index, const pm_profile_info *info)
{
    struct signed_profile *profile = &signer->profiles[index];
    size_t first = 0;
    while (first < index && !pm_slice_is(scheme_of(signer, first), info->algorithm))
        first++;
    if (first < index) {
        *profile = signer->profiles[first];
    } else {
        pm_buffer_puts(&signer->schemes, index > 0 ? "," : "");
        profile->scheme_start = signer->schemes.size;
        pm_buffer_puts(&signer->schemes, info->algorithm);
        profile->scheme_end = signer->schemes.size;
    }
    profile->context_width = info->context_width;
}

static pm_status set_up(pm_signer *signer, const char *key_path, const pm_config *config,
                        pm_error *error)
{
    PM_TRY(pm_signing_key_load_private(key_path, &signer->key, error));
    size_t size = sizeof signer->public_key;
    PM_TRY(pm_allocated(
        EVP_PKEY_get_raw_public_key(signer->key, (uint8_t *)signer->public_key, &size), error));
    pm_profile_info info = PM_PROFILE_INFO_INIT;
    for (size_t i = 0; pm_config_get_profile(config, i, &info, NULL) == PM_OK; i++) {
        add_profile(signer, i, &info);
        if (info.has_short_key)
            pm_cli_warn("the profile %s has a short raw key, or a scheme that shortens it, and "
                        "whoever holds a receipt and its text can test guesses at it; philomark's "
                        "own mark with a secret has no such risk",
                        info.name);
    }
    return pm_allocated(!signer->schemes.failed, error);
}

pm_status pm_signer_create(const char *key_path, const pm_config *config, pm_signer **created,
                           pm_error *error)
{
    pm_config_info ring = PM_CONFIG_INFO_INIT;
    PM_TRY(pm_config_get_info(config, &ring, error));
    pm_signer *signer = calloc(1, sizeof *signer + ring.n_profiles * sizeof signer->profiles[0]);
    PM_TRY(pm_allocated(signer, error));
    signer->threshold = ring.p_value_threshold;
    const pm_status status = set_up(signer, key_path, config, error);
    if (status == PM_OK)
        *created = signer;
    else
        pm_signer_destroy(signer);
    return status;
}

void pm_signer_destroy(pm_signer *signer)
{
    if (!signer)
        return;
    EVP_PKEY_free(signer->key);
    pm_buffer_free(&signer->schemes);
    free(signer);
}

pm_slice pm_signer_identity(const pm_signer *signer)
{
    return (pm_slice){signer->public_key, sizeof signer->public_key};
}

/* Which profile scored best is a figure too, so a bare verdict names every scheme tried. */
static void write_scheme(pm_json_writer *json, const pm_signer *signer, const pm_result *result)
{
    if (result->verdict_only) {
        pm_json_put_text(json, "scheme", pm_buffer_slice(&signer->schemes));
        return;
    }
    const size_t best = result->score->profile;
    pm_json_put_text(json, "scheme", scheme_of(signer, best));
    pm_json_put_integer(json, "context_width", signer->profiles[best].context_width);
}

pm_status pm_signer_sign(const pm_signer *signer, pm_result *result, pm_buffer *room,
                         pm_error *error)
{
    pm_subject subject;
    PM_TRY(pm_subject_of(result->record, &subject, error));
    struct timespec now; /* time() lags by a tick, and could date a receipt before its request. */
    clock_gettime(CLOCK_REALTIME, &now);
    pm_buffer claims = {0};
    pm_json_writer json = {.out = &claims};
    pm_json_open(&json, NULL, '{');
    pm_json_put_string(&json, "iss", PM_RECEIPT_ISSUER);
    pm_json_put_string(&json, "version", pm_version());
    pm_json_put_integer(&json, "iat", (uint64_t)now.tv_sec);
    pm_json_put_string(&json, "input", subject.is_ids ? PM_TOKENS_FIELD : PM_TEXT_FIELD);
    pm_json_put_string(&json, "sha256", subject.sha256);
    write_scheme(&json, signer, result);
    pm_json_put_real(&json, "threshold", signer->threshold);
    pm_write_score(&json, result);
    pm_json_close(&json, '}');

    const pm_status status = claims.failed
                                 ? pm_fail_memory(error)
                                 : pm_jws_sign(signer->key, pm_buffer_slice(&claims), room, error);
    pm_buffer_free(&claims);
    if (status == PM_OK)
        result->receipt = pm_buffer_slice(room);
    return status;
}
