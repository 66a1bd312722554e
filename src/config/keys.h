/* Reading keys, and making them from secrets. */
#ifndef PM_CONFIG_KEYS_H
#define PM_CONFIG_KEYS_H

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

#endif
