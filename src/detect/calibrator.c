/* Calibration: count the pairs as texts arrive, then score each text against all the others. */
#include <philomark/detect.h>

#include "base/sized.h"
#include "config/redact.h"
#include "detect/exclusions.h"
#include "detect/pair_counts.h"
#include "detect/scoring.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <openssl/rand.h>
#include <unistd.h>

#define DEFAULT_MIN_DOCUMENTS 5
#define DEFAULT_MAX_MEMORY ((size_t)256 << 20)
#define SUSPECT_P 1e-9
#define TEXTS_PER_SUSPECT 1000

struct pm_calibrator {
    pm_config *config;
    const pm_profile *profile;
    size_t min_documents;
    pm_exclusions_header header;
    pm_pair_counts counts;
    pm_scoring forms[2]; /* a text as given, and as repaired */
    FILE *spool;         /* for each text, the number of its forms, and each one's length and ids */
    PM_ARRAY(int32_t) replayed;
    uint64_t n_texts, n_tokens;
    bool broken; /* the counts and the spool no longer agree */
};

static pm_status open_spool(FILE **spool, pm_error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/philomark-XXXXXX", folder);
    const int descriptor = mkstemp(path);
    if (descriptor < 0)
        return pm_fail_io(error, errno, "create a scratch file in", folder);
    unlink(path);
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    *spool = fdopen(descriptor, "w+b");
    if (*spool)
        return PM_OK;
    close(descriptor);
    return pm_fail_io(error, ENOMEM, "open a scratch file in", folder);
}

static pm_status prepare(pm_calibrator *self, const pm_calibrator_options *options, pm_error *error)
{
    const pm_config *config = self->config;
    const size_t index =
        options->profile ? pm_config_find(config, options->profile) : config->active;
    if (index == config->n_profiles) {
        char shown[128];
        pm_redact(options->profile, shown, sizeof shown);
        return PM_FAIL(error, PM_ERR_ARGUMENT, "no profile is named \"%s\"", shown);
    }
    if (options->max_memory && options->max_memory < PM_MIN_PAIR_COUNTS_MEMORY)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "max_memory must be at least %d bytes",
                       PM_MIN_PAIR_COUNTS_MEMORY);
    self->profile = &config->profiles[index];
    self->min_documents = options->min_documents ? options->min_documents : DEFAULT_MIN_DOCUMENTS;

    self->header.context_width = self->profile->context_width;
    PM_TRY(pm_exclusions_tokenizer(self->profile, self->header.tokenizer, error));
    if (RAND_bytes((uint8_t *)&self->header.salt, sizeof self->header.salt) != 1)
        return PM_FAIL(error, PM_ERR_IO, "OpenSSL gave no random bytes for the salt");
    if (!pm_pair_counts_init(&self->counts,
                             options->max_memory ? options->max_memory : DEFAULT_MAX_MEMORY))
        return pm_fail_memory(error);
    return open_spool(&self->spool, error);
}

pm_status pm_calibrator_create(const pm_config *config, const pm_calibrator_options *options,
                               pm_calibrator **calibrator, pm_error *error)
{
    pm_calibrator_options chosen = PM_CALIBRATOR_OPTIONS_INIT;
    if (calibrator)
        *calibrator = NULL;
    if (!config || !calibrator)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "config or calibrator is NULL");
    if (options)
        PM_TRY(PM_READ_SIZED(pm_calibrator_options, &chosen, options, error));
    pm_calibrator *self = calloc(1, sizeof *self);
    if (!self)
        return pm_fail_memory(error);
    self->config = pm_config_retain(config);
    const pm_status status = prepare(self, &chosen, error);
    if (status == PM_OK)
        *calibrator = self;
    else
        pm_calibrator_destroy(self);
    return status;
}

void pm_calibrator_destroy(pm_calibrator *calibrator)
{
    if (!calibrator)
        return;
    if (calibrator->spool)
        fclose(calibrator->spool);
    free(calibrator->replayed.items);
    free(calibrator->counts.slots);
    for (size_t i = 0; i < PM_COUNT(calibrator->forms); i++)
        pm_scoring_release(&calibrator->forms[i]);
    pm_config_destroy(calibrator->config);
    free(calibrator);
}

static pm_status check_usable(const pm_calibrator *self, pm_error *error)
{
    if (!self)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "calibrator is NULL");
    if (self->broken)
        return PM_FAIL(error, PM_ERR_STATE, "the calibrator failed earlier, and cannot go on");
    return PM_OK;
}

static pm_status spool_failed(pm_error *error)
{
    return pm_fail_io(error, errno, "use", "the scratch file (TMPDIR says where it goes)");
}

static pm_status record_form(pm_calibrator *self, const pm_scoring *scoring, pm_error *error)
{
    const uint32_t count = (uint32_t)scoring->n_tokens;
    const int32_t *tokens = scoring->padded.items + self->profile->context_width;
    if (fwrite(&count, sizeof count, 1, self->spool) != 1 ||
        fwrite(tokens, sizeof *tokens, count, self->spool) != count)
        return spool_failed(error);
    for (size_t i = 0; i < count; i++) {
        pm_pair_counts_prefetch(&self->counts, pm_scoring_pair(scoring, PM_MIN(i + 16, count - 1)));
        if (!pm_pair_counts_add(&self->counts, pm_scoring_pair(scoring, i),
                                (uint32_t)self->n_texts))
            return pm_fail_memory(error);
    }
    return PM_OK;
}

static pm_status record_text(pm_calibrator *self, size_t n_forms, pm_error *error)
{
    if (fputc((int)n_forms, self->spool) == EOF)
        return spool_failed(error);
    for (size_t i = 0; i < n_forms; i++)
        PM_TRY(record_form(self, &self->forms[i], error));
    self->n_texts++;
    self->n_tokens += self->forms[0].n_tokens;
    return PM_OK;
}

static pm_status load_form(const pm_calibrator *self, const pm_sequence *form, pm_scoring *scoring,
                           pm_error *error)
{
    PM_TRY(pm_scoring_load(scoring, self->profile, form->tokens, form->n_tokens, error));
    return pm_scoring_hash_pairs(scoring, self->header.salt, error);
}

pm_status pm_calibrator_add_both(pm_calibrator *calibrator, const pm_sequence *given,
                                 const pm_sequence *repaired, pm_error *error)
{
    PM_TRY(check_usable(calibrator, error));
    if (!given)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "given is NULL");
    PM_TRY(load_form(calibrator, given, &calibrator->forms[0], error));
    if (repaired)
        PM_TRY(load_form(calibrator, repaired, &calibrator->forms[1], error));
    const pm_status status = record_text(calibrator, repaired ? 2 : 1, error);
    calibrator->broken = status != PM_OK;
    return status;
}

pm_status pm_calibrator_add(pm_calibrator *calibrator, const int32_t *tokens, size_t n_tokens,
                            pm_error *error)
{
    return pm_calibrator_add_both(calibrator, &(pm_sequence){tokens, n_tokens, NULL}, NULL, error);
}

/* Whether the other texts would have excluded a pair: the text at hand counted it once. */
static bool others_exclude(const void *calibrator, uint64_t pair)
{
    const pm_calibrator *self = calibrator;
    return pm_pair_counts_get(&self->counts, pair) > self->min_documents;
}

static double p_value(const pm_scoring *scoring)
{
    return exp(pm_scoring_log_p(scoring, pm_scoring_total(scoring)));
}

/* Lowers the two p-values to those of the next form, without the exclusions and with them. */
static pm_status replay_form(pm_calibrator *self, double *before, double *after, pm_error *error)
{
    uint32_t count;
    if (fread(&count, sizeof count, 1, self->spool) != 1)
        return spool_failed(error);
    if (!PM_GROW(self->replayed, count))
        return pm_fail_memory(error);
    if (fread(self->replayed.items, sizeof *self->replayed.items, count, self->spool) != count)
        return spool_failed(error);

    pm_scoring *scoring = &self->forms[0];
    PM_TRY(pm_scoring_load(scoring, self->profile, self->replayed.items, count, error));
    PM_TRY(pm_scoring_select(scoring, PM_ONE_ANSWER, error));
    *before = fmin(*before, p_value(scoring));
    PM_TRY(pm_scoring_hash_pairs(scoring, self->header.salt, error));
    pm_scoring_exclude(scoring, others_exclude, self);
    *after = fmin(*after, p_value(scoring));
    return PM_OK;
}

static pm_status replay_text(pm_calibrator *self, pm_calibration *report, pm_error *error)
{
    const int n_forms = fgetc(self->spool);
    if (n_forms == EOF)
        return spool_failed(error);
    double before = 1, after = 1;
    for (int i = 0; i < n_forms; i++)
        PM_TRY(replay_form(self, &before, &after, error));
    report->before.flagged += n_forms * before <= self->profile->p_value_threshold;
    report->after.flagged += n_forms * after <= self->profile->p_value_threshold;
    report->n_suspects += n_forms * after <= SUSPECT_P;
    return PM_OK;
}

static pm_rate wilson_interval(uint64_t flagged, uint64_t n_texts)
{
    const double z = 1.959963984540054, n = (double)n_texts, rate = (double)flagged / n;
    const double scale = 1 + z * z / n, centre = (rate + z * z / (2 * n)) / scale;
    const double radius = z * sqrt(rate * (1 - rate) / n + z * z / (4 * n * n)) / scale;
    return (pm_rate){flagged, rate, flagged ? centre - radius : 0,
                     flagged < n_texts ? centre + radius : 1};
}

/* Leaves the spool at its end, ready for more texts. */
static pm_status measure(pm_calibrator *self, pm_calibration *report, pm_error *error)
{
    if (fseek(self->spool, 0, SEEK_SET) != 0)
        return spool_failed(error);
    for (uint64_t i = 0; i < self->n_texts; i++)
        PM_TRY(replay_text(self, report, error));
    if (fseek(self->spool, 0, SEEK_END) != 0)
        return spool_failed(error);
    report->n_texts = self->n_texts;
    report->n_tokens = self->n_tokens;
    report->n_forgotten = self->counts.n_forgotten;
    report->before = wilson_interval(report->before.flagged, self->n_texts);
    report->after = wilson_interval(report->after.flagged, self->n_texts);
    return PM_OK;
}

/* Counts the excluded pairs, and copies them unless `pairs` is NULL. */
static size_t collect(const pm_calibrator *self, uint64_t *pairs)
{
    size_t count = 0;
    for (size_t i = 0; i < self->counts.n_slots; i++) {
        if (self->counts.slots[i].count < self->min_documents)
            continue;
        if (pairs)
            pairs[count] = self->counts.slots[i].pair;
        count++;
    }
    return count;
}

static pm_status save(const pm_calibrator *self, const char *path, size_t count, pm_error *error)
{
    uint64_t *pairs = malloc((count + 1) * sizeof *pairs);
    if (!pairs)
        return PM_FAIL(error, PM_ERR_MEMORY, "out of memory for %zu exclusions", count);
    const pm_status status =
        pm_exclusions_write(path, &self->header, pairs, collect(self, pairs), error);
    free(pairs);
    return status;
}

pm_status pm_calibrator_finish(pm_calibrator *calibrator, const char *path, pm_calibration *report,
                               pm_error *error)
{
    PM_TRY(check_usable(calibrator, error));
    if (!path)
        return PM_FAIL(error, PM_ERR_ARGUMENT, "path is NULL");
    PM_TRY(PM_CHECK_SIZED(pm_calibration, report, error));
    if (calibrator->n_texts < calibrator->min_documents)
        return PM_FAIL(error, PM_ERR_STATE,
                       "nothing can be learned from %" PRIu64 " texts when a pair must be in %zu",
                       calibrator->n_texts, calibrator->min_documents);
    pm_calibration found = {0};
    const pm_status status = measure(calibrator, &found, error);
    calibrator->broken = status != PM_OK;
    PM_TRY(status);
    found.n_exclusions = collect(calibrator, NULL);
    PM_WRITE_SIZED(report, &found);

    if (found.n_suspects * TEXTS_PER_SUSPECT > found.n_texts)
        return PM_FAIL(error, PM_ERR_FORMAT,
                       "%" PRIu64 " of %" PRIu64 " texts, over 0.1%%, still score p <= 1e-9 after "
                       "the exclusions, so the input is probably marked. Learning from it would "
                       "hide the mark: calibrate on unmarked text",
                       found.n_suspects, found.n_texts);
    return save(calibrator, path, (size_t)found.n_exclusions, error);
}
