/* Reading keys, and making them from secrets. */
#ifndef PM_CONFIG_KEYS_H
#define PM_CONFIG_KEYS_H

#include "base/bytes.h"
#include "config/config.h"

#define PM_MAX_KEY_TEXT 4096
#define PM_LISTED_KEY_FORM "a whole number from -2^63 to 2^63 - 1"

/* Reads decimal digits, or 0x and hex digits, and nothing else: no sign and no white space. */
bool pm_parse_unsigned(const char *text, size_t length, uint64_t *value);

/* The same, with a minus sign or without. */
bool pm_parse_signed(pm_slice text, int64_t *value);

/* Reads a raw key, and notes its base in `source`. A failure's message says what a key must be. */
pm_status pm_parse_key(pm_slice text, pm_key_source *source, pm_key *key, pm_error *error);

/*
 * Fills the key or the list that `source`, one of the profile's two, stands for, in the form that
 * its scheme takes. A failure's message continues a sentence about the source.
 */
pm_status pm_key_load(pm_config *config, pm_profile *profile, pm_key_source *source,
                      pm_error *error);

/* The part of pm_key_load that reads nothing: whether such a source can serve the scheme. */
pm_status pm_key_check_form(const pm_profile *profile, const pm_key_source *source,
                            pm_error *error);

/* The settings that can give a key of this form, for a message. */
const char *pm_key_source_names(pm_key_form form);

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
