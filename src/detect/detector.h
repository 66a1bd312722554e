/* What groups need of a detector. */
#ifndef PM_DETECT_DETECTOR_H
#define PM_DETECT_DETECTOR_H

#include "base/bytes.h"
#include "detect/verdict.h"

const pm_config *pm_detector_config(const pm_detector *detector);

/* Fails unless there is one sequence, or one for each profile. */
pm_status pm_detector_check_sequences(const pm_detector *detector, const pm_sequence *sequences,
                                      size_t n_sequences, pm_error *error);

/* Scores each token of a sequence under one profile. `*scoring` lasts until the next call. */
pm_status pm_detector_itemize(pm_detector *detector, size_t profile, const pm_sequence *sequence,
                              pm_reach reach, const pm_scoring **scoring, pm_sums *sums,
                              pm_error *error);

/* Where the evidence of the detector's last text is kept. */
pm_buffer *pm_detector_evidence(pm_detector *detector);

#endif
