/* The Ed25519 keys of receipts, in PEM. */
#ifndef PM_OUTPUT_SIGNING_KEY_H
#define PM_OUTPUT_SIGNING_KEY_H

#include "base/bytes.h"

#include <openssl/types.h>
#include <philomark/status.h>

/* What follows the private key's path in that of its public key. */
#define PM_PUBLIC_KEY_SUFFIX ".pub"

/* Appends the two halves of a fresh key. */
pm_status pm_signing_key_generate(pm_buffer *private_pem, pm_buffer *public_pem, pm_error *error);

/* The files of --sign and of --key. They never prompt. Release the key with EVP_PKEY_free. */
pm_status pm_signing_key_load_private(const char *path, EVP_PKEY **key, pm_error *error);
pm_status pm_signing_key_load_public(const char *path, EVP_PKEY **key, pm_error *error);

#endif
