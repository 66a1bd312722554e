/* From the body of a detection request to the body of its reply. */
#ifndef PM_SERVE_SCORING_H
#define PM_SERVE_SCORING_H

#include "base/bytes.h"

#include <philomark/text.h>

/* What one thread needs in order to score. The buffers start zeroed. */
typedef struct scorer {
    pm_text_detector *detector;
    bool spans;
    bool verdicts_only;
    pm_buffer id, text, tokens;
} scorer;

/* Appends JSON to `reply`, and returns the HTTP status. The caller checks `reply->failed`. */
int scorer_answer(scorer *self, pm_slice request, pm_buffer *reply);

/* Destroys the detector and the buffers. */
void scorer_free(scorer *self);

#endif
