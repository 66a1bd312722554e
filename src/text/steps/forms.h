/*
 * Unicode's normal forms as the `tokenizers` package has them: by an old Unicode, which leaves
 * newer characters alone. Only characters that it knows go to utf8proc, and Unicode promises that
 * their normal forms never change.
 */
#ifndef PM_TEXT_STEPS_FORMS_H
#define PM_TEXT_STEPS_FORMS_H

#include "text/steps/piece.h"
#include "text/unicode/properties.h"

typedef struct pm_form {
    bool composes;      /* NFC and NFKC. */
    bool compatibility; /* NFKC and NFKD. */
} pm_form;

/* Working memory for one thread. It starts zeroed. */
typedef struct pm_normalizer {
    PM_ARRAY(struct pm_form_char) chars, sorted;
    pm_buffer content;
} pm_normalizer;

/* False if memory ran out. */
bool pm_normalize(pm_normalizer *normalizer, pm_form form, const pm_unicode *unicode,
                  pm_revision *revision);

void pm_normalizer_release(pm_normalizer *normalizer);

#endif
