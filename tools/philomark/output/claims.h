/* Reading a receipt back, and holding the result around it to what was signed. */
#ifndef PM_OUTPUT_CLAIMS_H
#define PM_OUTPUT_CLAIMS_H

#include "output/receipt.h"

#include <openssl/types.h>

/* Starts zeroed, and may be read into again and again. */
typedef struct pm_claims {
    pm_buffer json;
    pm_subject subject;
    pm_verdict verdict;
    pm_buffer strings[2]; /* Room to unquote and compare. */
} pm_claims;

/* Whether this is the result of a record that could not be scored, which claims nothing. */
bool pm_claims_are_absent(pm_claims *claims, pm_slice entry);

/*
 * Checks a bare receipt, one in a JSON string, or a result that holds one. JSON must be sound.
 * Any failure but PM_ERR_MEMORY is the entry's fault, and its message quotes nothing of it.
 */
pm_status pm_claims_read(pm_claims *claims, EVP_PKEY *key, pm_slice entry, pm_error *error);

void pm_claims_free(pm_claims *claims);

#endif
