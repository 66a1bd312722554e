#include "output/report.h"

#include "base/error.h"
#include "base/files.h"
#include "cli/cli.h"
#include "output/excerpt.h"
#include "output/overwrite.h"
#include "output/page.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct pm_report {
    pthread_mutex_t lock;
    pm_findings found;
    pm_text_detector *detector; /* NULL unless token scores were asked for. */
    pm_status status;           /* Of the first record that could not be added. */
    pm_error error;
    char path[];
};

pm_status pm_report_open(const char *path, const pm_config *config, uint32_t flags,
                         bool token_scores, pm_report **opened, pm_error *error)
{
    PM_TRY(pm_cli_check_writable(path, error));
    PM_TRY(pm_check_report_path(path, error));
    pm_config_info info = PM_CONFIG_INFO_INIT;
    PM_TRY(pm_config_get_info(config, &info, error));
    pm_report *report = calloc(1, sizeof *report + strlen(path) + 1);
    if (!report)
        return pm_fail_memory(error);
    memcpy(report->path, path, strlen(path) + 1);
    report->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    report->found.config = config;
    report->found.ring = info;
    report->found.started_at = time(NULL);
    report->found.with_spans = flags & PM_DETECT_SPANS;
    report->found.token_scores = token_scores;

    const pm_status status =
        token_scores ? pm_text_detector_create(config, &report->detector, error) : PM_OK;
    if (status == PM_OK)
        *opened = report;
    else
        pm_report_destroy(report);
    return status;
}

/* A record is rendered as it comes, so that no more of its text is kept than the page shows. */
static pm_status render(pm_report *report, const pm_shortlist *list, const pm_result *result,
                        const pm_shading *tokens, char **html)
{
    size_t size;
    FILE *out = open_memstream(html, &size);
    if (!out)
        return pm_fail_memory(&report->error);
    if (list == &report->found.few)
        pm_excerpt_row(out, result);
    else if (result->problem)
        pm_excerpt_failed(out, result);
    else
        pm_excerpt_flagged(out, result, tokens);
    const bool broken = ferror(out);
    if (fclose(out) == 0 && !broken && *html)
        return PM_OK;
    free(*html);
    *html = NULL;
    return pm_fail_memory(&report->error);
}

static bool precedes(const struct pm_shown_record *a, const struct pm_shown_record *b)
{
    return a->log10_p != b->log10_p ? a->log10_p < b->log10_p : a->place < b->place;
}

static pm_status add_to_shortlist(pm_report *report, pm_shortlist *list, size_t limit,
                                  const pm_result *result, uint64_t place)
{
    const bool is_excerpt = list == &report->found.flagged;
    struct pm_shown_record item = {is_excerpt ? result->score->log10_p : 0, place,
                                   result->record->source, NULL};
    size_t rank = list->count;
    while (rank > 0 && precedes(&item, &list->items[rank - 1]))
        rank--;
    if (rank == limit)
        return PM_OK;

    pm_shading tokens = {0};
    pm_status status = PM_OK;
    if (report->detector && is_excerpt && result->record->text.data)
        status = pm_shading_fill(&tokens, report->detector, result, &report->error);
    if (status == PM_OK)
        status = render(report, list, result, &tokens, &item.html);
    pm_shading_free(&tokens);
    PM_TRY(status);
    if (list->count == limit)
        free(list->items[--list->count].html);
    memmove(&list->items[rank + 1], &list->items[rank], (list->count++ - rank) * sizeof item);
    list->items[rank] = item;
    return PM_OK;
}

static void empty_shortlist(pm_shortlist *list)
{
    while (list->count > 0)
        free(list->items[--list->count].html);
}

static pm_status shortlist(pm_report *report, const pm_result *result, uint64_t place)
{
    pm_findings *found = &report->found;
    if (pm_count_all(&found->counts) <= PM_FEW_TEXTS)
        PM_TRY(add_to_shortlist(report, &found->few, PM_FEW_TEXTS, result, place));
    else
        empty_shortlist(&found->few);
    if (result->problem)
        return add_to_shortlist(report, &found->failed, PM_MAX_FAILED_SHOWN, result, place);
    if (result->score->is_watermarked)
        return add_to_shortlist(report, &found->flagged, PM_MAX_FLAGGED_SHOWN, result, place);
    return PM_OK;
}

void pm_report_add(pm_report *report, const pm_result *result, uint64_t place)
{
    pm_findings *found = &report->found;
    pthread_mutex_lock(&report->lock);
    found->counts.of[result->problem ? PM_VERDICT_ERROR : result->score->verdict]++;
    if (!result->problem)
        found->decades[(int)fmin(-result->score->log10_p, PM_DECADES - 1)]++;
    if (report->status == PM_OK)
        report->status = shortlist(report, result, place);
    pthread_mutex_unlock(&report->lock);
}

static int write_in_place(const char *path, const char *page, size_t size)
{
    const int descriptor = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    const int cause = pm_write_all(descriptor, page, size);
    return close(descriptor) != 0 && !cause ? errno : cause;
}

static mode_t mode_of_new_files(void)
{
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* A device, or a file that is mounted or lies in a closed folder, can only be written in place. */
static int save_page(const char *path, const char *page, size_t size)
{
    char target[PATH_MAX];
    struct stat old;
    if (stat(path, &old) != 0)
        return pm_replace_file(path, page, size, mode_of_new_files());
    if (!S_ISREG(old.st_mode) || !realpath(path, target))
        return write_in_place(path, page, size);
    const int cause = pm_replace_file(target, page, size, old.st_mode & 0777);
    const bool is_fixed = cause == EACCES || cause == EPERM || cause == EROFS || cause == EBUSY;
    return is_fixed ? write_in_place(path, page, size) : cause;
}

pm_status pm_report_finish(pm_report *report, const pm_corpus *corpus, pm_error *error)
{
    if (report->status != PM_OK)
        return PM_FAIL(error, report->status, "cannot make the report: %.400s",
                       report->error.message);
    PM_TRY(pm_check_report_path(report->path, error)); /* The scan may have taken hours. */
    report->found.inputs = pm_corpus_digests(corpus, &report->found.n_inputs);
    char *page = NULL;
    size_t size;
    FILE *out = open_memstream(&page, &size);
    if (!out)
        return pm_fail_memory(error);
    pm_page_write(out, &report->found);
    const bool broken = ferror(out);
    const int cause = fclose(out) != 0 || broken ? ENOMEM : save_page(report->path, page, size);
    free(page);
    return cause ? pm_fail_io(error, cause, "write", report->path) : PM_OK;
}

void pm_report_destroy(pm_report *report)
{
    if (!report)
        return;
    empty_shortlist(&report->found.flagged);
    empty_shortlist(&report->found.failed);
    empty_shortlist(&report->found.few);
    pthread_mutex_destroy(&report->lock);
    pm_text_detector_destroy(report->detector);
    free(report);
}
