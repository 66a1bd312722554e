/* JSON Web Signatures in compact form (RFC 7515), with Ed25519 alone (RFC 8037). */
#ifndef PM_OUTPUT_JWS_H
#define PM_OUTPUT_JWS_H

#include "base/bytes.h"

#include <openssl/types.h>
#include <philomark/status.h>

/* Replaces the contents of `token`. Threads may share the key. */
pm_status pm_jws_sign(EVP_PKEY *key, pm_slice payload, pm_buffer *token, pm_error *error);

/* Replaces the contents of `payload` with the JSON object that `key` signed, or says why not. */
pm_status pm_jws_verify(EVP_PKEY *key, pm_slice token, pm_buffer *payload, pm_error *error);

#endif
