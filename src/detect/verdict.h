/* The one rule that turns the best of several trials into a result, for a text and for a group. */
#ifndef PM_DETECT_VERDICT_H
#define PM_DETECT_VERDICT_H

#include "detect/scoring.h"

#include <philomark/detect.h>

#include <math.h>

/* What adds up over tokens, and so over the texts of a group. */
typedef struct pm_sums {
    size_t n_tokens;
    size_t n_scored;
    double score;
    double mean_g; /* the sum of each token's, or 0 */
} pm_sums;

/* What one profile found, in the text as given or as repaired. */
typedef struct pm_finding {
    size_t profile;
    bool is_repaired;
    pm_sums sums;
    double log_p; /* not corrected for the other trials */
} pm_finding;

/* The log of the finding's p-value, given that it is the best of `n_trials`. */
static inline double pm_finding_log_p(const pm_finding *finding, size_t n_trials)
{
    return fmin(finding->log_p + log((double)n_trials), 0);
}

/* The result, without spans. */
static inline pm_score pm_finding_judge(const pm_finding *finding, const pm_config *config,
                                        size_t n_trials)
{
    const pm_profile *profile = &config->profiles[finding->profile];
    const double log_p = pm_finding_log_p(finding, n_trials), p = exp(log_p);
    const bool flagged = p <= profile->p_value_threshold;
    const bool too_short = finding->sums.n_scored < (size_t)profile->min_scored_tokens;
    const bool has_g = profile->mark.scheme->mean_g_sum && finding->sums.n_scored > 0;
    return (pm_score){
        .p_value = p,
        .log10_p = log_p / M_LN10,
        .score = finding->sums.score,
        .num_scored_tokens = finding->sums.n_scored,
        .num_tokens = finding->sums.n_tokens,
        .profile = finding->profile,
        .profile_name = profile->name,
        .verdict = flagged ? PM_WATERMARKED : (too_short ? PM_TOO_SHORT : PM_NOT_DETECTED),
        .is_watermarked = flagged,
        .repaired = finding->is_repaired,
        .mean_g = has_g ? finding->sums.mean_g / (double)finding->sums.n_scored : NAN,
    };
}

#endif
