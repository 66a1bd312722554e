/* Going through a corpus for one result on all of it. */
#ifndef PM_CLI_RECORDS_H
#define PM_CLI_RECORDS_H

#include "input/corpus.h"

typedef struct pm_record_taker {
    /* Gets each sound record. PM_ERR_FORMAT, PM_ERR_TOKEN and PM_ERR_LIMIT only skip that one. */
    pm_status (*take)(void *user, const pm_record *record, pm_error *error);
    void *user;
    bool has_tokenizer; /* Without one, a text ends the run. */
    bool has_enough;    /* `take` may set this, and no more is read. */
    uint64_t n_skipped; /* Each of the first few gets a warning. */
} pm_record_taker;

pm_status pm_cli_take_records(pm_corpus *corpus, pm_record_taker *taker, pm_error *error);

#endif
