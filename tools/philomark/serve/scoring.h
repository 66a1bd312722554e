/* From the body of a detection request to its reply. */
#ifndef PM_SERVE_SCORING_H
#define PM_SERVE_SCORING_H

#include "base/array.h"
#include "output/receipt.h"
#include "serve/http.h"

#include <philomark/text.h>

typedef struct pm_scorer {
    bool spans;
    bool verdicts_only;
    bool repairs;                           /* As the config says. */
    pm_signer *signer;                      /* Its own, or NULL. */
    PM_ARRAY(pm_text_detector *) detectors; /* One for each worker. */
} pm_scorer;

pm_status pm_scorer_add_detectors(pm_scorer *scorer, const pm_config *config, size_t count,
                                  pm_error *error);
void pm_scorer_free(pm_scorer *scorer);

void pm_scorer_answer(const pm_scorer *scorer, size_t worker, pm_slice body, pm_http_reply *reply);

#endif
