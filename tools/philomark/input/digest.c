#include "input/digest.h"

#include <openssl/evp.h>

bool pm_sha256(pm_slice bytes, char hex[PM_SHA256_HEX_SIZE])
{
    EVP_MD_CTX *hash = pm_sha256_start();
    pm_sha256_add(&hash, bytes);
    return pm_sha256_finish(&hash, hex);
}

EVP_MD_CTX *pm_sha256_start(void)
{
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    if (hash && !EVP_DigestInit(hash, EVP_sha256()))
        pm_sha256_discard(&hash);
    return hash;
}

void pm_sha256_add(EVP_MD_CTX **hash, pm_slice bytes)
{
    if (*hash && !EVP_DigestUpdate(*hash, bytes.data, bytes.size))
        pm_sha256_discard(hash);
}

bool pm_sha256_finish(EVP_MD_CTX **hash, char hex[PM_SHA256_HEX_SIZE])
{
    uint8_t digest[PM_SHA256_HEX_SIZE / 2];
    const bool is_done = *hash && EVP_DigestFinal(*hash, digest, NULL);
    if (is_done)
        pm_hex(hex, digest, sizeof digest);
    pm_sha256_discard(hash);
    return is_done;
}

void pm_sha256_discard(EVP_MD_CTX **hash)
{
    EVP_MD_CTX_free(*hash);
    *hash = NULL;
}
