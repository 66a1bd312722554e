/* SHA-256, written as sha256sum writes it. */
#ifndef PM_INPUT_DIGEST_H
#define PM_INPUT_DIGEST_H

#include "base/bytes.h"

#include <openssl/types.h>

enum { PM_SHA256_HEX_SIZE = 65 };

/* Of the bytes of one input, as they are stored. */
typedef struct pm_input_digest {
    const char *path;    /* The very pointer that its records have as their source. */
    const char *problem; /* Why it has no digest, or NULL. */
    uint64_t size;
    char sha256[PM_SHA256_HEX_SIZE];
} pm_input_digest;

/* False if memory ran out. */
bool pm_sha256(pm_slice bytes, char hex[PM_SHA256_HEX_SIZE]);

/* The same, in pieces. A failure leaves `*hash` NULL, which the later calls accept. */
EVP_MD_CTX *pm_sha256_start(void);
void pm_sha256_add(EVP_MD_CTX **hash, pm_slice bytes);
bool pm_sha256_finish(EVP_MD_CTX **hash, char hex[PM_SHA256_HEX_SIZE]);
void pm_sha256_discard(EVP_MD_CTX **hash);

#endif
