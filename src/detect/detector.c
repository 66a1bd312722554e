/* The detector: it tries each profile of a ring on a text, and keeps the best. */
#include "detect/detector.h"

#include "base/sized.h"
#include "detect/exclusions.h"
#include "detect/spans.h"

#include <math.h>
#include <stdatomic.h>

/* What a detector shares with its clones. */
typedef struct ring {
    atomic_size_t users;
    pm_config *config;
    struct ring_entry {
        pm_exclusions loaded;            /* by the first profile that names a file */
        const pm_exclusions *exclusions; /* NULL if the profile has none */
    } entries[];
} ring;

/* One profile's look at a text. */
typedef struct trial {
    pm_scoring scoring;
    pm_search search;
    pm_finding finding; /* its p-value is corrected for the windows */
} trial;

struct pm_detector {
    ring *ring;
    trial trials[2]; /* the best so far, and the one under way */
    pm_span_list spans;
    pm_buffer evidence;
};

static void release_ring(ring *shared)
{
    if (atomic_fetch_sub(&shared->users, 1) > 1)
        return;
    for (size_t i = 0; i < shared->config->n_profiles; i++)
        pm_exclusions_release(&shared->entries[i].loaded);
    pm_config_destroy(shared->config);
    free(shared);
}

static bool same_path(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static pm_status load_exclusions(ring *shared, size_t index, pm_error *error)
{
    const pm_profile *profiles = shared->config->profiles, *profile = &profiles[index];
    if (!profile->exclusions)
        return PM_OK;
    size_t first = 0;
    while (!same_path(profiles[first].exclusions, profile->exclusions))
        first++;
    pm_exclusions *set = &shared->entries[first].loaded;
    if (first == index)
        PM_TRY(pm_exclusions_read(profile->exclusions, set, error));
    shared->entries[index].exclusions = set;
    const bool checked = first < index && profiles[first].context_width == profile->context_width &&
                         same_path(profiles[first].tokenizer, profile->tokenizer);
    return checked ? PM_OK : pm_exclusions_check(set, profile, error);
}

static pm_status join_ring(ring *shared, pm_detector **detector, pm_error *error)
{
    *detector = calloc(1, sizeof **detector);
    if (!*detector)
        return pm_fail_memory(error);
    atomic_fetch_add(&shared->users, 1);
    (*detector)->ring = shared;
    return PM_OK;
}

pm_status pm_detector_create(const pm_config *config, pm_detector **detector, pm_error *error)
{
    if (detector)
        *detector = NULL;
    if (!config || !detector)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config or detector is NULL");
    ring *shared = calloc(1, sizeof *shared + config->n_profiles * sizeof *shared->entries);
    if (!shared)
        return pm_fail_memory(error);
    atomic_init(&shared->users, 1);
    shared->config = pm_config_retain(config);

    pm_status status = PM_OK;
    for (size_t i = 0; status == PM_OK && i < config->n_profiles; i++)
        status = load_exclusions(shared, i, error);
    if (status == PM_OK)
        status = join_ring(shared, detector, error);
    release_ring(shared);
    return status;
}

pm_status pm_detector_clone(const pm_detector *detector, pm_detector **clone, pm_error *error)
{
    if (clone)
        *clone = NULL;
    if (!detector || !clone)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "detector or clone is NULL");
    return join_ring(detector->ring, clone, error);
}

void pm_detector_destroy(pm_detector *detector)
{
    if (!detector)
        return;
    for (size_t i = 0; i < PM_COUNT(detector->trials); i++) {
        pm_scoring_release(&detector->trials[i].scoring);
        pm_search_release(&detector->trials[i].search);
    }
    free(detector->spans.items);
    pm_buffer_free(&detector->evidence);
    release_ring(detector->ring);
    free(detector);
}

const pm_config *pm_detector_config(const pm_detector *detector)
{
    return detector->ring->config;
}

pm_buffer *pm_detector_evidence(pm_detector *detector)
{
    return &detector->evidence;
}

const char *pm_verdict_string(pm_verdict verdict)
{
    switch (verdict) {
    case PM_NOT_DETECTED: return "not_detected";
    case PM_WATERMARKED: return "watermarked";
    case PM_TOO_SHORT: return "too_short";
    default: return "unknown";
    }
}

/* Settles which tokens of the sequence a profile scores. */
static pm_status select_tokens(const ring *shared, size_t profile, const pm_sequence *sequence,
                               pm_reach reach, pm_scoring *scoring, pm_error *error)
{
    PM_TRY(pm_scoring_load(scoring, &shared->config->profiles[profile], sequence->tokens,
                           sequence->n_tokens, error));
    PM_TRY(pm_scoring_select(scoring, reach, error));
    const pm_exclusions *exclusions = shared->entries[profile].exclusions;
    if (exclusions) {
        PM_TRY(pm_scoring_hash_pairs(scoring, exclusions->header.salt, error));
        pm_scoring_exclude(scoring, pm_exclusions_hold, exclusions);
    }
    if (!sequence->weights)
        return PM_OK;
    return pm_scoring_weigh(scoring, sequence->weights, sequence->n_tokens, error);
}

static pm_sums sums_of(const pm_scoring *scoring, double total)
{
    return (pm_sums){scoring->n_tokens, scoring->n_scored, total * scoring->heaviest,
                     pm_scoring_mean_g_sum(scoring, 0, scoring->n_scored)};
}

static double log_windows(const trial *attempt)
{
    return log((double)PM_MAX(attempt->search.n_windows, 1));
}

static pm_status try_profile(const ring *shared, size_t profile, const pm_sequence *sequence,
                             bool with_spans, trial *attempt, pm_error *error)
{
    pm_scoring *scoring = &attempt->scoring;
    PM_TRY(select_tokens(shared, profile, sequence, with_spans ? PM_WHOLE_TEXT : PM_ONE_ANSWER,
                         scoring, error));
    if (with_spans || scoring->weighted)
        PM_TRY(pm_scoring_itemize(scoring, error));
    const double total = pm_scoring_total(scoring);
    pm_finding *finding = &attempt->finding;
    finding->profile = profile;
    finding->sums = sums_of(scoring, total);
    finding->log_p = pm_scoring_log_p(scoring, total);
    if (isnan(finding->log_p))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "algorithm %s takes no weights",
                       scoring->profile->mark.scheme->name);
    if (!with_spans)
        return PM_OK;

    /* Half of the error rate goes to the whole text, and the windows share the other half. */
    PM_TRY(pm_search_windows(&attempt->search, scoring, error));
    const double log_p_window = log_windows(attempt) + attempt->search.best.log_p;
    finding->log_p = fmin(M_LN2 + fmin(finding->log_p, log_p_window), 0);
    return PM_OK;
}

static pm_status give_verdict(pm_detector *detector, const trial *best, size_t n_trials,
                              bool with_spans, pm_score *score, pm_error *error)
{
    pm_score found = pm_finding_judge(&best->finding, detector->ring->config, n_trials);
    if (found.is_watermarked && with_spans) {
        detector->spans.count = 0;
        PM_TRY(pm_search_spans(&best->search, log((double)n_trials) + M_LN2 + log_windows(best),
                               log(best->scoring.profile->p_value_threshold),
                               pm_finding_log_p(&best->finding, n_trials), &detector->spans,
                               error));
        found.spans = detector->spans.count ? detector->spans.items : NULL;
        found.n_spans = detector->spans.count;
    }
    return PM_WRITE_SIZED(score, &found);
}

pm_status pm_detector_check_sequences(const pm_detector *detector, const pm_sequence *sequences,
                                      size_t n_sequences, pm_error *error)
{
    if (!detector || !sequences)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "detector or sequences is NULL");
    const size_t n_profiles = detector->ring->config->n_profiles;
    if (n_sequences != 1 && n_sequences != n_profiles)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "%zu sequences do not fit a ring of %zu profiles",
                       n_sequences, n_profiles);
    return PM_OK;
}

pm_status pm_detector_examine_both(pm_detector *detector, const pm_sequence *given,
                                   const pm_sequence *repaired, size_t n_sequences, uint32_t flags,
                                   pm_score *score, pm_error *error)
{
    PM_TRY(pm_detector_check_sequences(detector, given, n_sequences, error));
    PM_TRY(PM_CHECK_SIZED(pm_score, score, error));
    if (flags & ~(uint32_t)PM_DETECT_SPANS)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "unknown flags %#x", flags);

    const size_t n_profiles = detector->ring->config->n_profiles;
    const bool with_spans = flags & PM_DETECT_SPANS;
    const size_t n_trials = repaired ? 2 * n_profiles : n_profiles;
    trial *best = &detector->trials[1], *next = &detector->trials[0];
    for (size_t i = 0; i < n_trials; i++) {
        const bool is_repaired = i >= n_profiles;
        const size_t profile = is_repaired ? i - n_profiles : i;
        const pm_sequence *sequences = is_repaired ? repaired : given;
        next->finding.is_repaired = is_repaired;
        PM_TRY(try_profile(detector->ring, profile, &sequences[n_sequences == 1 ? 0 : profile],
                           with_spans, next, error));
        if (i == 0 || next->finding.log_p < best->finding.log_p) {
            trial *beaten = best;
            best = next;
            next = beaten;
        }
    }
    return give_verdict(detector, best, n_trials, with_spans, score, error);
}

pm_status pm_detector_examine(pm_detector *detector, const pm_sequence *sequences,
                              size_t n_sequences, uint32_t flags, pm_score *score, pm_error *error)
{
    return pm_detector_examine_both(detector, sequences, NULL, n_sequences, flags, score, error);
}

pm_status pm_detector_score(pm_detector *detector, const int32_t *tokens, size_t n_tokens,
                            pm_score *score, pm_error *error)
{
    const pm_sequence sequence = {tokens, n_tokens, NULL};
    return pm_detector_examine(detector, &sequence, 1, 0, score, error);
}

pm_status pm_detector_itemize(pm_detector *detector, size_t profile, const pm_sequence *sequence,
                              pm_reach reach, const pm_scoring **scoring, pm_sums *sums,
                              pm_error *error)
{
    pm_scoring *own = &detector->trials[0].scoring;
    PM_TRY(select_tokens(detector->ring, profile, sequence, reach, own, error));
    PM_TRY(pm_scoring_itemize(own, error));
    *scoring = own;
    *sums = sums_of(own, pm_scoring_total(own));
    return PM_OK;
}

/* A score of another kind gets the mean and the variance of a Gumbel mark's, which are 1. */
static double on_gumbel_scale(double score, pm_score_model model)
{
    return model.mean == 1 ? score : 1 + (score - model.mean) / sqrt(model.variance);
}

pm_status pm_detector_token_scores(pm_detector *detector, size_t profile, const int32_t *tokens,
                                   size_t n_tokens, double *scores, pm_error *error)
{
    if (!detector || (!scores && n_tokens))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "detector or scores is NULL");
    if (profile >= detector->ring->config->n_profiles)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "no profile %zu in a ring of %zu", profile,
                       detector->ring->config->n_profiles);
    const pm_sequence sequence = {tokens, n_tokens, NULL};
    const pm_scoring *scoring;
    pm_sums sums;
    PM_TRY(
        pm_detector_itemize(detector, profile, &sequence, PM_WHOLE_TEXT, &scoring, &sums, error));
    const pm_mark *mark = &scoring->profile->mark;
    const pm_score_model model = mark->scheme->score_model(mark);
    for (size_t i = 0; i < n_tokens; i++)
        scores[i] = NAN;
    for (size_t i = 0; n_tokens && i < scoring->n_scored; i++)
        scores[scoring->n_stripped + scoring->positions.items[i]] =
            on_gumbel_scale(scoring->scores.items[i], model);
    return PM_OK;
}
