/* Keys: reading them, deriving them, and keeping them out of messages. */
#ifndef PM_CONFIG_KEYS_H
#define PM_CONFIG_KEYS_H

#include "base/portable.h"

#include <philomark/status.h>

#define PM_MAX_KEY_TEXT 4096
#define PM_KEY_FORM "a whole number from 0 to 2^64 - 1, in decimal or as 0x and hex digits"

/* Reads PM_KEY_FORM, and nothing else: no sign and no white space. */
bool pm_parse_unsigned(const char *text, size_t length, uint64_t *value);

/*
 * The key that the contents of a file or a variable give: as a secret under `label`, or as a raw
 * key if that is NULL. A failure's message continues a sentence about the file or variable.
 */
pm_status pm_key_from_text(const char *text, size_t length, const char *label, uint64_t *key,
                           pm_error *error);

/* The first 8 bytes of SHA-256(domain, key): how the dual key's A and B come from one key. */
pm_status pm_key_derive(uint64_t key, const char *domain, uint64_t *derived, pm_error *error);

#endif
