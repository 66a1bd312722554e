#include "output/report.h"

#include "base/error.h"
#include "output/excerpt.h"
#include "output/page.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct html_report {
    findings scan;
    pm_text_detector *detector; /* NULL unless token scores were asked for. */
    FILE *file;                 /* NULL once finished. */
    bool created;
    char path[];
};

static pm_status out_of_memory(pm_error *error)
{
    return PM_FAIL(error, PM_ERR_MEMORY, "out of memory for the report");
}

static pm_status cannot_write(const html_report *report, pm_error *error)
{
    return PM_FAIL(error, PM_ERR_IO, "cannot write %s: %s", report->path, strerror(errno));
}

static pm_status open_without_truncating(html_report *report, pm_error *error)
{
    int descriptor = open(report->path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    report->created = descriptor >= 0;
    if (descriptor < 0 && errno == EEXIST)
        descriptor = open(report->path, O_WRONLY);
    if (descriptor < 0)
        return cannot_write(report, error);
    if (!(report->file = fdopen(descriptor, "w"))) {
        close(descriptor);
        return out_of_memory(error);
    }
    return PM_OK;
}

pm_status html_report_open(const char *path, const pm_config *config, bool token_scores,
                           html_report **opened, pm_error *error)
{
    pm_config_info info = PM_CONFIG_INFO_INIT;
    PM_TRY(pm_config_get_info(config, &info, error));
    html_report *report = calloc(1, sizeof *report + strlen(path) + 1);
    if (!report)
        return out_of_memory(error);
    memcpy(report->path, path, strlen(path) + 1);
    report->scan.threshold = info.p_value_threshold;
    report->scan.min_scored_tokens = info.min_scored_tokens;
    report->scan.num_profiles = info.n_profiles;
    report->scan.token_scores = token_scores;

    pm_status status =
        token_scores ? pm_text_detector_create(config, &report->detector, error) : PM_OK;
    if (status == PM_OK)
        status = open_without_truncating(report, error);
    if (status == PM_OK)
        *opened = report;
    else
        html_report_destroy(report);
    return status;
}

/* An entry is rendered as it comes, so that no more of its text is kept than the page shows. */
static pm_status render(const report_entry *entry, const shading *tokens, char **html,
                        pm_error *error)
{
    size_t size;
    FILE *out = open_memstream(html, &size);
    if (!out)
        return out_of_memory(error);
    if (entry->score)
        excerpt_write_flagged(out, entry, tokens);
    else
        excerpt_write_failed(out, entry);
    const bool broken = ferror(out);
    if (fclose(out) == 0 && !broken && *html)
        return PM_OK;
    free(*html);
    *html = NULL;
    return out_of_memory(error);
}

/* The caller frees `tokens->scores`, even after a failure. */
static pm_status shade(pm_text_detector *detector, const report_entry *entry, shading *tokens,
                       pm_error *error)
{
    const size_t profile = entry->score->profile;
    const int32_t *ids;
    PM_TRY(pm_text_detector_encode(detector, profile, entry->text, entry->text_size, &ids,
                                   &tokens->count, &tokens->offsets, error));
    if (!(tokens->scores = calloc(tokens->count + 1, sizeof *tokens->scores)))
        return out_of_memory(error);
    return pm_detector_token_scores(pm_text_detector_base(detector), profile, ids, tokens->count,
                                    tokens->scores, error);
}

static pm_status render_flagged(html_report *report, const report_entry *entry, char **html,
                                pm_error *error)
{
    shading tokens = {0};
    pm_status status = PM_OK;
    if (report->detector && entry->text)
        status = shade(report->detector, entry, &tokens, error);
    if (status == PM_OK)
        status = render(entry, &tokens, html, error);
    free(tokens.scores);
    return status;
}

static pm_status keep_if_among_strongest(html_report *report, const report_entry *entry,
                                         pm_error *error)
{
    findings *scan = &report->scan;
    size_t rank = scan->num_flagged_shown;
    while (rank > 0 && entry->score->log10_p < scan->flagged[rank - 1].log10_p)
        rank--;
    if (rank == MAX_FLAGGED_SHOWN)
        return PM_OK;

    char *html = NULL;
    PM_TRY(render_flagged(report, entry, &html, error));
    if (scan->num_flagged_shown == MAX_FLAGGED_SHOWN)
        free(scan->flagged[--scan->num_flagged_shown].html);
    memmove(&scan->flagged[rank + 1], &scan->flagged[rank],
            (scan->num_flagged_shown++ - rank) * sizeof scan->flagged[0]);
    scan->flagged[rank].log10_p = entry->score->log10_p;
    scan->flagged[rank].html = html;
    return PM_OK;
}

pm_status html_report_add(html_report *report, const report_entry *entry, pm_error *error)
{
    findings *scan = &report->scan;
    if (!entry->score) {
        if (scan->failed < MAX_FAILED_SHOWN)
            PM_TRY(render(entry, NULL, &scan->failures[scan->failed], error));
        scan->failed++;
        return PM_OK;
    }
    scan->verdicts[entry->score->verdict]++;
    scan->decades[(int)fmin(-entry->score->log10_p, NUM_DECADES - 1)]++;
    return entry->score->is_watermarked ? keep_if_among_strongest(report, entry, error) : PM_OK;
}

pm_status html_report_finish(html_report *report, pm_error *error)
{
    FILE *file = report->file;
    struct stat about;
    if (fstat(fileno(file), &about) != 0 ||
        (S_ISREG(about.st_mode) && ftruncate(fileno(file), 0) != 0))
        return cannot_write(report, error);
    page_write(file, &report->scan);
    const bool broken = ferror(file);
    report->file = NULL;
    if (fclose(file) != 0 || broken)
        return cannot_write(report, error);
    report->created = false;
    return PM_OK;
}

void html_report_destroy(html_report *report)
{
    if (!report)
        return;
    if (report->file)
        fclose(report->file);
    if (report->created)
        unlink(report->path);
    for (size_t i = 0; i < report->scan.num_flagged_shown; i++)
        free(report->scan.flagged[i].html);
    for (size_t i = 0; i < MAX_FAILED_SHOWN; i++)
        free(report->scan.failures[i]);
    pm_text_detector_destroy(report->detector);
    free(report);
}
