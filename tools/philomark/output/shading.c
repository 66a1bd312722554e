#include "output/shading.h"

#include "base/error.h"

#include <stdlib.h>

static pm_status shade(pm_shading *tokens, pm_text_detector *detector, size_t profile,
                       pm_slice text, pm_error *error)
{
    const int32_t *ids;
    const pm_byte_range *offsets;
    PM_TRY(pm_text_detector_encode(detector, profile, text.data, text.size, &ids, &tokens->count,
                                   &offsets, error));
    tokens->offsets = calloc(tokens->count + 1, sizeof *tokens->offsets);
    tokens->scores = calloc(tokens->count + 1, sizeof *tokens->scores);
    PM_TRY(pm_allocated(tokens->offsets && tokens->scores, error));
    memcpy(tokens->offsets, offsets, tokens->count * sizeof *offsets);
    return pm_detector_token_scores(pm_text_detector_base(detector), profile, ids, tokens->count,
                                    tokens->scores, error);
}

static pm_status shade_repaired(pm_shading *tokens, pm_text_detector *detector, size_t profile,
                                pm_slice text, pm_repairer *repairer, pm_error *error)
{
    pm_slice repaired;
    PM_TRY(
        pm_repairer_repair(repairer, text.data, text.size, &repaired.data, &repaired.size, error));
    PM_TRY(shade(tokens, detector, profile, repaired, error));
    return pm_repairer_trace(repairer, text.data, text.size, tokens->offsets, tokens->count, error);
}

pm_status pm_shading_fill(pm_shading *tokens, pm_text_detector *detector, const pm_result *result,
                          pm_error *error)
{
    const size_t profile = result->score->profile;
    if (!result->score->repaired)
        return shade(tokens, detector, profile, result->record->text, error);
    pm_repairer *repairer;
    PM_TRY(pm_repairer_create(&repairer, error));
    const pm_status status =
        shade_repaired(tokens, detector, profile, result->record->text, repairer, error);
    pm_repairer_destroy(repairer);
    return status;
}

void pm_shading_free(pm_shading *tokens)
{
    free(tokens->offsets);
    free(tokens->scores);
}
