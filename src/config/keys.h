/* Reading keys, and making them from secrets. */
#ifndef PM_CONFIG_KEYS_H
#define PM_CONFIG_KEYS_H

#include "base/bytes.h"
#include "config/config.h"

#define PM_MAX_KEY_TEXT 4096
#define PM_KEY_FORM "a whole number from 0 to 2^64 - 1, in decimal or as 0x and hex digits"

/* Reads PM_KEY_FORM, and nothing else: no sign and no white space. */
bool pm_parse_unsigned(const char *text, size_t length, uint64_t *value);

/*
 * Fills a profile's key from its source, to the size that its keyed function takes. A failure's
 * message continues a sentence about the source.
 */
pm_status pm_key_load(pm_profile *profile, pm_error *error);

/* Whether the key could be found by trying them all. */
bool pm_has_short_key(const pm_profile *profile);

#define PM_KEYS_DIGEST_SIZE 16

/*
 * A digest of a config's short keys, or a slow one of its others. A short key could be found by
 * trying them all against its digest, so give those a salt that stays secret. `*count` is how many
 * keys the digest covers.
 */
pm_status pm_keys_digest(const pm_config *config, bool short_keys, pm_slice salt,
                         uint8_t digest[PM_KEYS_DIGEST_SIZE], size_t *count, pm_error *error);

#endif
