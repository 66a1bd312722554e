#include "cli/records.h"

#include "base/error.h"
#include "cli/cli.h"

#include <inttypes.h>

/* Past this many, records that cannot be used are only counted. */
#define MAX_RECORD_WARNINGS 10

static pm_status take_record(pm_record_taker *taker, const pm_record *record, pm_error *error)
{
    if (record->problem)
        return PM_FAIL(error, PM_ERR_FORMAT, "%s", record->problem);
    if (record->text.data && !taker->has_tokenizer)
        return PM_FAIL(error, PM_ERR_CONFIG,
                       "%s holds text, which needs a tokenizer: set `tokenizer` in the config, or "
                       "pass --tokenizer",
                       record->source);
    return taker->take(taker->user, record, error);
}

pm_status pm_cli_take_records(pm_corpus *corpus, pm_record_taker *taker, pm_error *error)
{
    while (!taker->has_enough) {
        const pm_record *record;
        PM_TRY(pm_corpus_next(corpus, &record, error));
        if (!record)
            break;
        const pm_status status = take_record(taker, record, error);
        if (status == PM_OK)
            continue;
        if (status != PM_ERR_FORMAT && status != PM_ERR_TOKEN && status != PM_ERR_LIMIT)
            return status;
        if (++taker->n_skipped <= MAX_RECORD_WARNINGS)
            pm_cli_warn("skipped record %" PRIu64 " of %s: %s", record->number, record->source,
                        error->message);
    }
    if (taker->n_skipped > MAX_RECORD_WARNINGS)
        pm_cli_warn("skipped %" PRIu64 " records in all", taker->n_skipped);
    return PM_OK;
}
