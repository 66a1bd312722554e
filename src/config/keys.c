#include "config/keys.h"

#include "base/encoding.h"
#include "base/error.h"
#include "base/files.h"

#include <endian.h>
#include <errno.h>
#include <iconv.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/sha.h>
#include <wchar.h>

#define MIN_SECRET_DIGITS 32

/* Trying every key of more bits than this against a digest takes over 2^64 hashes. */
#define SHORT_KEY_BITS 48
#define DIGEST_ROUNDS (1 << 16)

static bool has_hex_prefix(pm_slice text)
{
    return pm_slice_starts(text, "0x") || pm_slice_starts(text, "0X");
}

bool pm_parse_unsigned(const char *text, size_t length, uint64_t *value)
{
    const bool hex = length > 2 && has_hex_prefix((pm_slice){text, length});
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

bool pm_parse_signed(pm_slice text, int64_t *value)
{
    const bool is_negative = pm_slice_starts(text, "-");
    uint64_t magnitude;
    if (!pm_parse_unsigned(text.data + is_negative, text.size - is_negative, &magnitude))
        return false;
    *value = (int64_t)(is_negative ? -magnitude : magnitude);
    return magnitude <= (uint64_t)INT64_MAX + is_negative;
}

static bool is_bare_hex(pm_slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (pm_hex_digit(text.data[i]) < 0)
            return false;
    return text.size > 0 && text.size <= 2 * sizeof(uint64_t);
}

pm_status pm_parse_key(pm_slice text, pm_key_source *source, pm_key *key, pm_error *error)
{
    source->is_decimal = !has_hex_prefix(text);
    if (pm_parse_unsigned(text.data, text.size, &key->limbs[0]))
        return PM_OK;
    return PM_FAIL(error, PM_ERR_KEY,
                   "a whole number from 0 to 2^64 - 1, in decimal or as 0x and hex digits; %s",
                   is_bare_hex(text) ? "put 0x before bare hex, which is how SGLang writes a key"
                                     : "a secret goes in secret_file or secret_env");
}

static bool is_blank(char c)
{
    return pm_is_space(c) || c == '\v' || c == '\f';
}

/*
 * Copies a text that had a byte-order mark as ASCII, with ? for anything else. Returns the length,
 * or SIZE_MAX. The target is wchar_t because for any other, iconv keeps a copy that we cannot wipe.
 */
static size_t to_ascii(pm_slice text, const char *encoding, char ascii[PM_MAX_KEY_TEXT])
{
    const iconv_t decoder = iconv_open("WCHAR_T", encoding);
    if ((intptr_t)decoder == -1)
        return SIZE_MAX;
    wchar_t wide[PM_MAX_KEY_TEXT];
    char *from = (char *)text.data, *to = (char *)wide;
    size_t room = sizeof wide;
    iconv(decoder, &from, &text.size, &to, &room);
    iconv_close(decoder);
    size_t count = (sizeof wide - room) / sizeof *wide;
    for (size_t i = 0; i < count; i++)
        ascii[i] = (char)(wide[i] < 0x80 ? wide[i] : '?');
    if (text.size) /* it stopped at a fault */
        ascii[count++] = '?';
    OPENSSL_cleanse(wide, sizeof wide);
    return count;
}

static bool hkdf(const uint8_t *secret, size_t length, pm_profile *profile)
{
    const pm_prf *prf = pm_prf_at((size_t)profile->prf);
    const char *label = profile->key_label;
    uint8_t bytes[PM_MAX_KEY_SIZE] = {0};
    size_t size = prf->key_size;
    EVP_PKEY_CTX *kdf = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
    const bool done =
        kdf && EVP_PKEY_derive_init(kdf) > 0 && EVP_PKEY_CTX_set_hkdf_md(kdf, EVP_sha256()) > 0 &&
        EVP_PKEY_CTX_set1_hkdf_salt(kdf, (const uint8_t *)prf->salt, (int)strlen(prf->salt)) > 0 &&
        EVP_PKEY_CTX_set1_hkdf_key(kdf, secret, (int)length) > 0 &&
        EVP_PKEY_CTX_add1_hkdf_info(kdf, (const uint8_t *)label, (int)strlen(label)) > 0 &&
        EVP_PKEY_derive(kdf, bytes, &size) > 0;
    EVP_PKEY_CTX_free(kdf);
    profile->key = pm_key_of_bytes(bytes, prf->key_size);
    OPENSSL_cleanse(bytes, sizeof bytes);
    return done;
}

/* Decodes `digits` in place. */
static pm_status key_from_secret(char *digits, size_t count, pm_profile *profile, pm_error *error)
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
    if (!hkdf(secret, count / 2, profile))
        return PM_FAIL(error, PM_ERR_MEMORY, "gave no key: OpenSSL's HKDF failed");
    return PM_OK;
}

/* One key source being read. */
typedef struct loading {
    pm_config *config;
    pm_profile *profile;
    pm_key_source *source;
} loading;

static pm_status list_from_ascii(pm_slice text, const loading *job, pm_error *error)
{
    int64_t *keys = pm_config_allocate(job->config, PM_MAX_LISTED_KEYS * sizeof *keys);
    PM_TRY(pm_allocated(keys, error));
    size_t count = 0;
    for (size_t start = 0, end = 0; start < text.size; start = ++end) {
        while (end < text.size && !pm_is_list_punctuation(text.data[end]))
            end++;
        if (end == start)
            continue;
        if (count == PM_MAX_LISTED_KEYS)
            return PM_FAIL(error, PM_ERR_KEY, "holds more than the limit of %d keys",
                           PM_MAX_LISTED_KEYS);
        if (!pm_parse_signed(pm_slice_part(text, start, end), &keys[count++]))
            return PM_FAIL(error, PM_ERR_KEY,
                           "must hold numbers between commas or on lines, but item %zu is "
                           "not " PM_LISTED_KEY_FORM,
                           count);
    }
    job->profile->key_list = (pm_key_list){keys, count};
    return count ? PM_OK : PM_FAIL(error, PM_ERR_KEY, "is empty");
}

static pm_status key_from_ascii(char *text, size_t length, const loading *job, pm_error *error)
{
    for (; length && is_blank(*text); length--)
        text++;
    while (length && is_blank(text[length - 1]))
        length--;
    if (length == 0)
        return PM_FAIL(error, PM_ERR_KEY, "is empty");
    const unsigned flags = job->source->setting->flags;
    if (flags & PM_SECRET)
        return key_from_secret(text, length, job->profile, error);
    if (flags & PM_LIST_SOURCE)
        return list_from_ascii((pm_slice){text, length}, job, error);
    pm_key *key = flags & PM_KEY_B ? &job->profile->key_b : &job->profile->key;
    pm_error form;
    const pm_status status = pm_parse_key((pm_slice){text, length}, job->source, key, &form);
    return status == PM_OK ? PM_OK : PM_FAIL(error, status, "must hold %.400s", form.message);
}

static pm_status key_from_text(pm_slice text, const loading *job, pm_error *error)
{
    if (text.size > PM_MAX_KEY_TEXT)
        return PM_FAIL(error, PM_ERR_KEY, "is longer than %d bytes", PM_MAX_KEY_TEXT);
    char ascii[PM_MAX_KEY_TEXT];
    const char *encoding = pm_take_byte_order_mark(&text);
    memcpy(ascii, text.data, text.size);
    const size_t length = encoding ? to_ascii(text, encoding, ascii) : text.size;
    const pm_status status =
        length == SIZE_MAX
            ? PM_FAIL(error, PM_ERR_KEY, "is in %s, which iconv cannot read here", encoding)
            : key_from_ascii(ascii, length, job, error);
    OPENSSL_cleanse(ascii, sizeof ascii);
    return status;
}

static pm_status key_from_file(const char *path, const loading *job, pm_error *error)
{
    char *text;
    size_t length;
    const int cause = pm_read_file(path, PM_MAX_KEY_TEXT, &text, &length);
    if (cause == EFBIG)
        return PM_FAIL(error, PM_ERR_KEY, "is longer than %d bytes", PM_MAX_KEY_TEXT);
    if (cause)
        return pm_fail_io(error, cause, "be", "read") == PM_ERR_IO ? PM_ERR_KEY : PM_ERR_MEMORY;
    const pm_status status = key_from_text((pm_slice){text, length}, job, error);
    OPENSSL_cleanse(text, length);
    free(text);
    return status;
}

static pm_status read_source(const loading *job, pm_error *error)
{
    const pm_key_source *source = job->source;
    if (!source->where)
        return PM_OK; /* the config itself held it */
    if (source->setting->type == PM_TYPE_PATH)
        return key_from_file(source->where, job, error);
    const char *value = getenv(source->where);
    return value ? key_from_text(pm_slice_of(value), job, error)
                 : PM_FAIL(error, PM_ERR_KEY, "is not set in the environment");
}

pm_status pm_key_check_form(const pm_profile *profile, const pm_key_source *source, pm_error *error)
{
    const unsigned flags = source->setting->flags;
    const pm_scheme *scheme = pm_scheme_at((size_t)profile->algorithm);
    if ((scheme->key_form == PM_LISTED_KEYS) != !!(flags & PM_LIST_SOURCE) ||
        (scheme->key_form == PM_HEX_KEYS && flags & PM_SECRET))
        return PM_FAIL(error, PM_ERR_KEY, "cannot serve algorithm %s, which takes one of %s",
                       scheme->name, pm_key_source_names(scheme->key_form));
    const pm_prf *prf = pm_prf_at((size_t)profile->prf);
    if (prf->key_size > PM_RAW_KEY_SIZE && !(flags & PM_SECRET))
        return PM_FAIL(
            error, PM_ERR_KEY,
            "is too short for prf %s: a raw key has 64 bits, and this prf makes its %zu from a "
            "secret. Give secret_file or secret_env (`philomark keygen` makes a secret)",
            prf->name, 8 * prf->key_size);
    return PM_OK;
}

/* The SHA-256 of the list as little-endian words stands for it wherever one key is wanted. */
static pm_status digest_list(pm_profile *profile, pm_error *error)
{
    const pm_key_list list = profile->key_list;
    uint64_t words[PM_MAX_LISTED_KEYS];
    uint8_t digest[SHA256_DIGEST_LENGTH] = {0};
    for (size_t i = 0; i < list.count; i++)
        words[i] = htole64((uint64_t)list.items[i]);
    const bool done = SHA256((const uint8_t *)words, list.count * sizeof *words, digest);
    profile->key = pm_key_of_bytes(digest, sizeof digest);
    OPENSSL_cleanse(words, sizeof words);
    OPENSSL_cleanse(digest, sizeof digest);
    return done ? PM_OK : PM_FAIL(error, PM_ERR_MEMORY, "gave no key: OpenSSL's SHA-256 failed");
}

pm_status pm_key_load(pm_config *config, pm_profile *profile, pm_key_source *source,
                      pm_error *error)
{
    const pm_scheme *scheme = pm_scheme_at((size_t)profile->algorithm);
    PM_TRY(pm_key_check_form(profile, source, error));
    PM_TRY(read_source(&(loading){config, profile, source}, error));
    if (scheme->key_form == PM_HEX_KEYS && source->is_decimal)
        return PM_FAIL(error, PM_ERR_KEY,
                       "must start with 0x under algorithm %s: SGLang takes bare digits for hex, "
                       "and here they would be decimal",
                       scheme->name);
    return scheme->key_form == PM_LISTED_KEYS ? digest_list(profile, error) : PM_OK;
}

const char *pm_key_source_names(pm_key_form form)
{
    switch (form) {
    case PM_HEX_KEYS: return "key_file, key_env and key";
    case PM_LISTED_KEYS: return "keys_file, keys_env and keys";
    default:
        return "secret_file, secret_env, key_file, key_env and key (`philomark init` makes a "
               "secret)";
    }
}

static int count_bits(uint64_t number)
{
    return number ? 64 - __builtin_clzll(number) : 0;
}

bool pm_has_short_key(const pm_profile *profile)
{
    const pm_key_list list = profile->key_list;
    int bits = list.count ? 0 : count_bits(profile->key.limbs[0]);
    for (size_t i = 0; i < list.count; i++)
        bits += count_bits((uint64_t)(list.items[i] < 0 ? ~list.items[i] : list.items[i]));
    return !(profile->source.setting->flags & PM_SECRET) && bits <= SHORT_KEY_BITS;
}

pm_status pm_keys_digest(const pm_config *config, bool short_keys, pm_slice salt,
                         uint8_t digest[PM_KEYS_DIGEST_SIZE], size_t *count, pm_error *error)
{
    /* Each key keeps its place, so that two which change places change the digest. */
    const size_t size = config->n_profiles * sizeof(pm_key);
    pm_key *keys = OPENSSL_zalloc(size);
    PM_TRY(pm_allocated(keys, error));
    *count = 0;
    for (size_t i = 0; i < config->n_profiles; i++) {
        if (pm_has_short_key(&config->profiles[i]) == short_keys) {
            keys[i] = config->profiles[i].key;
            keys[i].limbs[1] ^= config->profiles[i].key_b.limbs[0]; /* beside a raw key */
            ++*count;
        }
    }
    const int rounds = *count > 0 && !short_keys ? DIGEST_ROUNDS : 1;
    const int done =
        PKCS5_PBKDF2_HMAC((const char *)keys, (int)size, (const uint8_t *)salt.data, (int)salt.size,
                          rounds, EVP_sha256(), PM_KEYS_DIGEST_SIZE, digest);
    OPENSSL_clear_free(keys, size);
    return done ? PM_OK : PM_FAIL(error, PM_ERR_MEMORY, "OpenSSL's PBKDF2 failed");
}
