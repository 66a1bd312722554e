/* How the dual key's A and B come from one key. */
#ifndef PM_SCHEMES_GUMBEL_DERIVE_H
#define PM_SCHEMES_GUMBEL_DERIVE_H

#include "prf/key.h"

#include <philomark/status.h>

/* Replaces a raw key by the first 8 bytes of SHA-256(domain, key). */
pm_status pm_key_derive(pm_key *key, const char *domain, pm_error *error);

#endif
