#include "config/keys.h"

#include "base/error.h"
#include "base/files.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#define SECRET_SALT "philomark-v1"
#define MIN_SECRET_DIGITS 32

static uint64_t big_endian(const uint8_t bytes[8])
{
    uint64_t value = 0;
    for (int i = 0; i < 8; i++)
        value = value << 8 | bytes[i];
    return value;
}

bool pm_parse_unsigned(const char *text, size_t length, uint64_t *value)
{
    const bool hex = length > 2 && text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    const int base = hex ? 16 : 10;
    *value = 0;
    for (size_t i = hex ? 2 : 0; i < length; i++) {
        const int digit = OPENSSL_hexchar2int((unsigned char)text[i]);
        if (digit < 0 || digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return length > 0;
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Copies the text less its byte-order mark and outer white space. Windows may save UTF-16. */
static size_t trim(const char *text, size_t length, char trimmed[PM_MAX_KEY_TEXT])
{
    const bool little = length >= 2 && memcmp(text, "\xFF\xFE", 2) == 0;
    const bool big = length >= 2 && memcmp(text, "\xFE\xFF", 2) == 0;
    size_t count = 0;
    if (little || big) {
        for (size_t i = 2; i < length; i += 2)
            trimmed[count++] = (char)(i + 1 < length && !text[i + little] ? text[i + big] : '?');
    } else {
        const size_t mark = length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        count = length - mark;
        memcpy(trimmed, text + mark, count);
    }
    size_t start = 0;
    while (start < count && is_space(trimmed[start]))
        start++;
    while (count > start && is_space(trimmed[count - 1]))
        count--;
    memmove(trimmed, trimmed + start, count - start);
    return count - start;
}

static bool hkdf(const uint8_t *secret, size_t length, const char *label, uint64_t *key)
{
    uint8_t bytes[8] = {0};
    size_t size = sizeof bytes;
    EVP_PKEY_CTX *kdf = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
    const bool done =
        kdf && EVP_PKEY_derive_init(kdf) > 0 && EVP_PKEY_CTX_set_hkdf_md(kdf, EVP_sha256()) > 0 &&
        EVP_PKEY_CTX_set1_hkdf_salt(kdf, (const uint8_t *)SECRET_SALT, strlen(SECRET_SALT)) > 0 &&
        EVP_PKEY_CTX_set1_hkdf_key(kdf, secret, (int)length) > 0 &&
        EVP_PKEY_CTX_add1_hkdf_info(kdf, (const uint8_t *)label, (int)strlen(label)) > 0 &&
        EVP_PKEY_derive(kdf, bytes, &size) > 0;
    EVP_PKEY_CTX_free(kdf);
    *key = big_endian(bytes);
    OPENSSL_cleanse(bytes, sizeof bytes);
    return done;
}

/* Decodes `digits` in place. */
static pm_status key_from_secret(char *digits, size_t count, const char *label, uint64_t *key,
                                 pm_error *error)
{
    uint8_t *secret = (uint8_t *)digits;
    for (size_t i = 0; i < count; i++) {
        const int digit = OPENSSL_hexchar2int(secret[i]);
        if (digit < 0)
            return PM_FAIL(error, PM_ERR_KEY,
                           "must hold hex digits only, but character %zu is none", i + 1);
        secret[i / 2] = (uint8_t)(i % 2 ? secret[i / 2] | digit : digit << 4);
    }
    if (count < MIN_SECRET_DIGITS)
        return PM_FAIL(error, PM_ERR_KEY, "must hold at least %d hex digits", MIN_SECRET_DIGITS);
    if (count % 2)
        return PM_FAIL(error, PM_ERR_KEY, "holds an odd number of hex digits");
    if (!hkdf(secret, count / 2, label, key))
        return PM_FAIL(error, PM_ERR_MEMORY, "gave no key: OpenSSL's HKDF failed");
    return PM_OK;
}

pm_status pm_key_from_text(const char *text, size_t length, const char *label, uint64_t *key,
                           pm_error *error)
{
    if (length > PM_MAX_KEY_TEXT)
        return PM_FAIL(error, PM_ERR_KEY, "is longer than %d bytes", PM_MAX_KEY_TEXT);
    char trimmed[PM_MAX_KEY_TEXT];
    const size_t count = trim(text, length, trimmed);
    pm_status status = PM_OK;
    if (count == 0)
        status = PM_FAIL(error, PM_ERR_KEY, "is empty");
    else if (label)
        status = key_from_secret(trimmed, count, label, key, error);
    else if (!pm_parse_unsigned(trimmed, count, key))
        status = PM_FAIL(error, PM_ERR_KEY,
                         "must hold " PM_KEY_FORM "; a secret goes in secret_file or secret_env");
    OPENSSL_cleanse(trimmed, sizeof trimmed);
    return status;
}

pm_status pm_key_derive(uint64_t key, const char *domain, uint64_t *derived, pm_error *error)
{
    uint8_t bytes[PM_DIGEST_SIZE] = {0};
    for (int i = 0; i < 8; i++)
        bytes[i] = (uint8_t)(key >> (56 - 8 * i));
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    const bool done = hash && EVP_DigestInit_ex(hash, EVP_sha256(), NULL) &&
                      EVP_DigestUpdate(hash, domain, strlen(domain)) &&
                      EVP_DigestUpdate(hash, bytes, 8) && EVP_DigestFinal_ex(hash, bytes, NULL);
    EVP_MD_CTX_free(hash);
    *derived = big_endian(bytes);
    OPENSSL_cleanse(bytes, sizeof bytes);
    return done ? PM_OK : PM_FAIL(error, PM_ERR_MEMORY, "OpenSSL's SHA-256 failed");
}
