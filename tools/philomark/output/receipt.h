/* Receipts: signed statements that one text got one result. docs/receipts.md has their claims. */
#ifndef PM_OUTPUT_RECEIPT_H
#define PM_OUTPUT_RECEIPT_H

#include "input/digest.h"
#include "output/result.h"

#define PM_RECEIPT_ISSUER "philomark"

/* What a receipt is for. The text "[1,2]" and the ids 1 and 2 differ only in `is_ids`. */
typedef struct pm_subject {
    char sha256[PM_SHA256_HEX_SIZE];
    bool is_ids;
} pm_subject;

/* Of a record that has no problem. */
pm_status pm_subject_of(const pm_record *record, pm_subject *subject, pm_error *error);

/* Threads may share it. */
typedef struct pm_signer pm_signer;

/* Keeps what it needs of `config`, and warns of each key that its receipts would help to guess. */
pm_status pm_signer_create(const char *key_path, const pm_config *config, pm_signer **created,
                           pm_error *error);

/* Accepts NULL. */
void pm_signer_destroy(pm_signer *signer);

/* Its public key, which tells one signer from another. */
pm_slice pm_signer_identity(const pm_signer *signer);

/* Sets the receipt of a scored result. It lies in `room`, until that is used again. */
pm_status pm_signer_sign(const pm_signer *signer, pm_result *result, pm_buffer *room,
                         pm_error *error);

#endif
