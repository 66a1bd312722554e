#include "output/jws.h"

#include "base/error.h"
#include "base/json.h"

#include <limits.h>
#include <openssl/evp.h>

enum { SIGNATURE_BYTES = 64, MAX_PART_BYTES = INT_MAX / 2 };
enum { HEADER, PAYLOAD, SIGNATURE, N_PARTS };

/* OpenSSL has only base64, which differs from base64url in two digits and in its padding. */
static void swap_digits(char *digits, size_t count, const char from[2], const char to[2])
{
    for (size_t i = 0; i < count; i++)
        if (digits[i] == from[0] || digits[i] == from[1])
            digits[i] = to[digits[i] == from[1]];
}

static void encode(pm_buffer *out, pm_slice bytes)
{
    out->failed |= bytes.size > MAX_PART_BYTES;
    char *digits = out->failed ? NULL : pm_buffer_reserve(out, bytes.size / 3 * 4 + sizeof "====");
    if (!digits)
        return;
    EVP_EncodeBlock((uint8_t *)digits, pm_bytes(bytes), (int)bytes.size);
    const size_t count = strcspn(digits, "=");
    swap_digits(digits, count, "+/", "-_");
    out->size += count;
}

/* Takes only what `encode` would write, so that no two spellings of a token both pass. */
static bool decode(pm_slice digits, pm_buffer *bytes)
{
    pm_buffer scratch = {0};
    pm_buffer_clear(bytes);
    pm_buffer_put(&scratch, digits);
    pm_buffer_append(&scratch, "===", -digits.size % 4);
    bool is_sound = !scratch.failed && scratch.size <= MAX_PART_BYTES &&
                    pm_buffer_reserve(bytes, scratch.size + 1);
    if (is_sound) {
        swap_digits(scratch.data, scratch.size, "-_", "+/");
        is_sound = EVP_DecodeBlock((uint8_t *)bytes->data, (const uint8_t *)scratch.data,
                                   (int)scratch.size) >= (int)(digits.size * 3 / 4);
    }
    if (is_sound) {
        bytes->size = digits.size * 3 / 4;
        scratch.size = 0;
        encode(&scratch, pm_buffer_slice(bytes));
        is_sound = pm_slice_equal(pm_buffer_slice(&scratch), digits);
    }
    bytes->failed |= scratch.failed;
    pm_buffer_free(&scratch);
    return is_sound;
}

pm_status pm_jws_sign(EVP_PKEY *key, pm_slice payload, pm_buffer *token, pm_error *error)
{
    pm_buffer_clear(token);
    encode(token, pm_slice_of("{\"alg\":\"EdDSA\",\"typ\":\"JWT\"}"));
    pm_buffer_puts(token, ".");
    encode(token, payload);

    uint8_t signature[SIGNATURE_BYTES];
    size_t size = sizeof signature;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    const bool is_signed =
        context && !token->failed && EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
        EVP_DigestSign(context, signature, &size, (const uint8_t *)token->data, token->size) == 1;
    EVP_MD_CTX_free(context);
    if (!is_signed)
        return PM_FAIL(error, PM_ERR_MEMORY, "cannot sign the result: OpenSSL's Ed25519 failed");
    pm_buffer_puts(token, ".");
    encode(token, (pm_slice){(const char *)signature, size});
    return pm_allocated(!token->failed, error);
}

static bool split(pm_slice token, pm_slice parts[N_PARTS])
{
    if (pm_slice_count(token, '.') != N_PARTS - 1)
        return false;
    for (size_t i = 0; i < SIGNATURE; i++) {
        parts[i] = pm_slice_between(token.data, memchr(token.data, '.', token.size));
        token = pm_slice_after(token, parts[i].size + 1);
    }
    parts[SIGNATURE] = token;
    return true;
}

static pm_status read_part(pm_slice digits, const char *name, pm_buffer *bytes, pm_error *error)
{
    if (decode(digits, bytes))
        return PM_OK;
    PM_TRY(pm_allocated(!bytes->failed, error));
    return PM_FAIL(error, PM_ERR_FORMAT, "the receipt is damaged: its %s is not base64url", name);
}

static pm_status read_object(pm_slice digits, const char *name, pm_buffer *json, pm_error *error)
{
    PM_TRY(read_part(digits, name, json, error));
    pm_json_cursor cursor = pm_json_start(pm_buffer_slice(json));
    if (pm_json_is(pm_buffer_slice(json), '{') && pm_json_value(&cursor).data &&
        cursor.at == cursor.end)
        return PM_OK;
    return PM_FAIL(error, PM_ERR_FORMAT, "the receipt is damaged: its %s is no JSON object", name);
}

static pm_status check_header(pm_slice header, pm_error *error)
{
    if (!pm_slice_is(pm_json_get(header, "alg"), "\"EdDSA\""))
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "the receipt's algorithm is not EdDSA, and no other is accepted");
    if (pm_json_get(header, "crit").data)
        return PM_FAIL(error, PM_ERR_UNSUPPORTED,
                       "the receipt's header demands an extension (\"crit\"), and none is known");
    return PM_OK;
}

static pm_status check_signature(EVP_PKEY *key, pm_slice message, pm_slice signature,
                                 pm_error *error)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    const bool can_check = context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1;
    const bool holds = can_check && EVP_DigestVerify(context, pm_bytes(signature), signature.size,
                                                     pm_bytes(message), message.size) == 1;
    EVP_MD_CTX_free(context);
    if (!can_check)
        return PM_FAIL(error, PM_ERR_MEMORY, "cannot check a receipt: OpenSSL's Ed25519 failed");
    return holds ? PM_OK
                 : PM_FAIL(error, PM_ERR_KEY,
                           "the signature is wrong: the receipt was changed, or signed with "
                           "another key");
}

/* Each part passes through `payload` in turn. The claims are not parsed until they are trusted. */
pm_status pm_jws_verify(EVP_PKEY *key, pm_slice token, pm_buffer *payload, pm_error *error)
{
    pm_slice parts[N_PARTS];
    if (!split(token, parts))
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "this is no receipt, which is one line of three parts with dots between");
    PM_TRY(read_object(parts[HEADER], "header", payload, error));
    PM_TRY(check_header(pm_buffer_slice(payload), error));
    PM_TRY(read_part(parts[SIGNATURE], "signature", payload, error));
    PM_TRY(check_signature(key, pm_slice_between(token.data, pm_slice_end(parts[PAYLOAD])),
                           pm_buffer_slice(payload), error));
    return read_object(parts[PAYLOAD], "payload", payload, error);
}
