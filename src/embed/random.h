/* Unpredictable seeds and salts. */
#ifndef PM_EMBED_RANDOM_H
#define PM_EMBED_RANDOM_H

#include "base/error.h"

#include <openssl/rand.h>

static inline pm_status pm_random(uint64_t *value, pm_error *error)
{
    if (RAND_bytes((unsigned char *)value, sizeof *value) == 1)
        return PM_OK;
    return PM_FAIL(error, PM_ERR_IO, "OpenSSL could not supply random bytes for a seed");
}

#endif
