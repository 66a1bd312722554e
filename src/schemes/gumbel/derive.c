#include "schemes/gumbel/derive.h"

#include "base/error.h"
#include "base/files.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

pm_status pm_key_derive(pm_key *key, const char *domain, pm_error *error)
{
    uint8_t bytes[PM_DIGEST_SIZE] = {0};
    for (int i = 0; i < PM_RAW_KEY_SIZE; i++)
        bytes[i] = (uint8_t)(key->limbs[0] >> (56 - 8 * i));
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    const bool done = hash && EVP_DigestInit_ex(hash, EVP_sha256(), NULL) &&
                      EVP_DigestUpdate(hash, domain, strlen(domain)) &&
                      EVP_DigestUpdate(hash, bytes, PM_RAW_KEY_SIZE) &&
                      EVP_DigestFinal_ex(hash, bytes, NULL);
    EVP_MD_CTX_free(hash);
    *key = pm_key_of_bytes(bytes, PM_RAW_KEY_SIZE);
    OPENSSL_cleanse(bytes, sizeof bytes);
    return done ? PM_OK : PM_FAIL(error, PM_ERR_MEMORY, "OpenSSL's SHA-256 failed");
}
