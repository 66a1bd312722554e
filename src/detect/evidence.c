#include "detect/evidence.h"

#include "detect/detector.h"

/* No repeat unit is empty, so this is no unit's hash. */
static uint64_t seal_of(pm_siphash_salt salt)
{
    return pm_siphash(salt, pm_slice_of(""));
}

static pm_status append_exhibit(pm_siphash_salt salt, pm_detector *detector, size_t profile,
                                const pm_sequence *sequence, pm_buffer *block, pm_error *error)
{
    if (sequence->weights)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "weights cannot go with groups");
    const pm_scoring *scoring;
    pm_sums sums;
    PM_TRY(pm_detector_itemize(detector, profile, sequence, PM_ONE_ANSWER, &scoring, &sums, error));

    const size_t size = sizeof(pm_exhibit) + sums.n_scored * sizeof(struct pm_exhibit_token);
    pm_exhibit *exhibit = (void *)pm_buffer_reserve(block, size);
    if (!exhibit)
        return pm_fail_memory(error);
    block->size += size;
    exhibit->sums = sums;
    for (size_t i = 0; i < sums.n_scored; i++) {
        const pm_slice unit = pm_scoring_unit(scoring, scoring->positions.items[i]);
        exhibit->tokens[i].unit = pm_siphash(salt, unit);
        exhibit->tokens[i].score = scoring->scores.items[i];
        exhibit->tokens[i].mean_g = pm_scoring_mean_g_sum(scoring, i, 1);
    }
    return PM_OK;
}

pm_status pm_evidence_gather(pm_siphash_salt salt, pm_detector *detector, const pm_sequence *given,
                             const pm_sequence *repaired, size_t n_sequences,
                             pm_group_evidence *evidence, pm_error *error)
{
    PM_TRY(pm_detector_check_sequences(detector, given, n_sequences, error));
    pm_buffer *block = pm_detector_evidence(detector);
    pm_buffer_clear(block);
    pm_evidence_header header = {.seal = seal_of(salt), .n_forms = repaired ? 2 : 1};
    PM_TRY(pm_allocated(pm_buffer_append(block, &header, sizeof header), error));

    for (size_t profile = 0; profile < pm_detector_config(detector)->n_profiles; profile++) {
        const size_t own = n_sequences == 1 ? 0 : profile;
        PM_TRY(append_exhibit(salt, detector, profile, &given[own], block, error));
        if (repaired)
            PM_TRY(append_exhibit(salt, detector, profile, &repaired[own], block, error));
    }
    header.size = block->size;
    memcpy(block->data, &header, sizeof header);
    *evidence = (pm_group_evidence){block->data, block->size};
    return PM_OK;
}

pm_status pm_evidence_open(pm_siphash_salt salt, pm_group_evidence evidence,
                           const pm_evidence_header **header, pm_error *error)
{
    if ((uintptr_t)evidence.data % 8)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "evidence must start at a multiple of 8 bytes");
    *header = evidence.data;
    if (!*header || evidence.size < sizeof **header || (*header)->size != evidence.size ||
        (*header)->seal != seal_of(salt))
        return PM_FAIL(error, PM_ERR_ARGUMENT,
                       "the evidence is incomplete, or was not made for this group's set");
    return PM_OK;
}
