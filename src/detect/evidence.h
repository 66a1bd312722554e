/*
 * A text's evidence: all that a group needs of it, in one block that may be copied. Any thread can
 * work it out, which leaves little to do in order.
 *
 * It is a pm_evidence_header, and then, for each profile and each form of the text, a pm_exhibit.
 */
#ifndef PM_DETECT_EVIDENCE_H
#define PM_DETECT_EVIDENCE_H

#include "base/siphash.h"
#include "detect/verdict.h"

typedef struct pm_evidence_header {
    uint64_t seal;  /* ties it to the salt */
    size_t size;    /* of the whole block */
    size_t n_forms; /* 1, or 2 if the text as repaired follows the text as given */
} pm_evidence_header;

/* The tokens that one profile scores in one form of the text. */
typedef struct pm_exhibit {
    pm_sums sums;
    struct pm_exhibit_token {
        uint64_t unit; /* the salted hash of its repeat unit */
        double score, mean_g;
    } tokens[]; /* sums.n_scored of them */
} pm_exhibit;

static inline const pm_exhibit *pm_exhibit_first(const pm_evidence_header *header)
{
    return (const pm_exhibit *)(header + 1);
}

static inline const pm_exhibit *pm_exhibit_next(const pm_exhibit *exhibit)
{
    return (const pm_exhibit *)(exhibit->tokens + exhibit->sums.n_scored);
}

/* The arguments are those of pm_group_set_examine. */
pm_status pm_evidence_gather(pm_siphash_salt salt, pm_detector *detector, const pm_sequence *given,
                             const pm_sequence *repaired, size_t n_sequences,
                             pm_group_evidence *evidence, pm_error *error);

/* Fails unless this is a whole block that was gathered with `salt`. */
pm_status pm_evidence_open(pm_siphash_salt salt, pm_group_evidence evidence,
                           const pm_evidence_header **header, pm_error *error);

#endif
