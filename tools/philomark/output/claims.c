#include "output/claims.h"

#include "base/error.h"
#include "base/json.h"
#include "output/jws.h"

#include <stdlib.h>

/* A result that has one of these must have it as it was signed. Other members only label it. */
static const char *const signed_names[] = {"verdict",    "is_watermarked",
                                           "p_value",    "log10_p",
                                           "score",      "num_scored_tokens",
                                           "num_tokens", "profile",
                                           "repaired",   "spans",
                                           "error",      "iss",
                                           "version",    "iat",
                                           "input",      "context_width",
                                           "threshold",  "sha256",
                                           "scheme",     "mean_g"};

/* Absent if it is no string, or if its escapes are broken. */
static pm_slice unquote(pm_slice string, pm_buffer *room)
{
    room->size = 0; /* A lack of memory stays noted. */
    const bool is_sound = pm_json_is(string, '"') && !pm_json_unquote(string, room);
    return is_sound ? pm_buffer_slice(room) : (pm_slice){0};
}

static bool is_same_value(pm_claims *claims, pm_slice a, pm_slice b);

/* Whether `whole` has each member of `part`: under the same name, or in the same place. */
static bool has_members(pm_claims *claims, pm_slice whole, pm_slice part)
{
    pm_json_cursor cursor = pm_json_enter(part), beside = pm_json_enter(whole);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);) {
        if (pm_json_is(whole, '{'))
            beside = pm_json_enter(whole);
        pm_slice other_key, other_value;
        do {
            if (!pm_json_member(&beside, &other_key, &other_value))
                return false;
        } while (pm_json_is(whole, '{') && !is_same_value(claims, key, other_key));
        if (!is_same_value(claims, value, other_value))
            return false;
    }
    return true;
}

/* A result may have passed through jq or Python, which spell and order the same values anew. */
static bool is_same_value(pm_claims *claims, pm_slice a, pm_slice b)
{
    if (!a.data || !b.data || pm_slice_equal(a, b))
        return a.data && b.data;
    if (pm_json_is_number(a) && pm_json_is_number(b))
        return strtod(a.data, NULL) == strtod(b.data, NULL); /* Each ends inside its object. */
    if (a.data[0] != b.data[0])
        return false;
    if (pm_json_is(a, '{') || pm_json_is(a, '['))
        return has_members(claims, a, b) && has_members(claims, b, a);
    a = unquote(a, &claims->strings[0]);
    b = unquote(b, &claims->strings[1]);
    return a.data && b.data && pm_slice_equal(a, b);
}

static const char *signed_name_of(pm_claims *claims, pm_slice key)
{
    const pm_slice name = unquote(key, &claims->strings[0]);
    for (size_t i = 0; i < PM_COUNT(signed_names); i++)
        if (pm_slice_is(name, signed_names[i]))
            return signed_names[i];
    return NULL;
}

bool pm_claims_are_absent(pm_claims *claims, pm_slice entry)
{
    if (!pm_json_is(entry, '{') || pm_json_get(entry, "receipt").data)
        return false;
    pm_json_cursor cursor = pm_json_enter(entry);
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);) {
        const char *name = signed_name_of(claims, key);
        if (name && strcmp(name, "error") != 0 && !pm_slice_is(value, "\"error\""))
            return false;
    }
    return pm_json_get(entry, "verdict").data != NULL;
}

/* Every member is checked, as readers differ on which of two with one name counts. */
static pm_status check_agreement(pm_claims *claims, pm_slice result, pm_error *error)
{
    pm_json_cursor cursor = pm_json_enter(result);
    size_t n_receipts = 0;
    for (pm_slice key, value; pm_json_member(&cursor, &key, &value);) {
        if (pm_slice_is(unquote(key, &claims->strings[0]), "receipt") && ++n_receipts > 1)
            return PM_FAIL(error, PM_ERR_FORMAT, "the result has more than one receipt");
        const char *name = signed_name_of(claims, key);
        if (name &&
            !is_same_value(claims, value, pm_json_get(pm_buffer_slice(&claims->json), name)))
            return PM_FAIL(error, PM_ERR_FORMAT,
                           "the result's \"%s\" is not what its receipt signed", name);
    }
    return PM_OK;
}

static pm_slice string_claim(pm_claims *claims, const char *name)
{
    return unquote(pm_json_get(pm_buffer_slice(&claims->json), name), &claims->strings[0]);
}

/* The key may have signed other tokens too, for other ends. */
static bool read_claims(pm_claims *claims)
{
    pm_subject *subject = &claims->subject;
    const pm_slice sha256 = string_claim(claims, "sha256");
    if (sha256.size != sizeof subject->sha256 - 1)
        return false;
    memcpy(subject->sha256, sha256.data, sha256.size);
    subject->is_ids = pm_slice_is(string_claim(claims, "input"), PM_TOKENS_FIELD);

    const pm_slice verdict = string_claim(claims, "verdict");
    for (claims->verdict = 0; claims->verdict <= PM_TOO_SHORT; claims->verdict++)
        if (pm_slice_is(verdict, pm_verdict_string(claims->verdict)))
            return pm_slice_is(string_claim(claims, "iss"), PM_RECEIPT_ISSUER);
    return false;
}

static pm_status read_entry(pm_claims *claims, EVP_PKEY *key, pm_slice entry, pm_error *error)
{
    const bool is_result = pm_json_is(entry, '{');
    pm_slice receipt = is_result ? pm_json_get(entry, "receipt") : entry;
    if (is_result && pm_json_is_missing(receipt))
        return PM_FAIL(error, PM_ERR_FORMAT, "%s",
                       pm_json_get(entry, "verdict").data
                           ? "the result has no receipt; --sign makes detect and serve add one"
                           : "this is no result: it has neither a verdict nor a receipt");
    if (is_result || pm_json_is(receipt, '"'))
        receipt = unquote(receipt, &claims->strings[0]);
    if (!receipt.data)
        return PM_FAIL(error, PM_ERR_FORMAT, "the receipt is not a JSON string");
    PM_TRY(pm_jws_verify(key, receipt, &claims->json, error));
    if (!read_claims(claims))
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "this key signed the token, but its claims are not those of a receipt");
    return is_result ? check_agreement(claims, entry, error) : PM_OK;
}

pm_status pm_claims_read(pm_claims *claims, EVP_PKEY *key, pm_slice entry, pm_error *error)
{
    const pm_status status = read_entry(claims, key, entry, error);
    return claims->strings[0].failed || claims->strings[1].failed ? pm_fail_memory(error) : status;
}

void pm_claims_free(pm_claims *claims)
{
    pm_buffer_free(&claims->json);
    pm_buffer_free(&claims->strings[0]);
    pm_buffer_free(&claims->strings[1]);
}
