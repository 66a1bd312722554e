/*
 * NFC as the `tokenizers` package does it: by an old Unicode, which leaves newer characters alone.
 * Only runs of characters that it knows go to utf8proc, and Unicode promises that their normal
 * form never changes.
 */
#ifndef PM_TEXT_STEPS_NFC_H
#define PM_TEXT_STEPS_NFC_H

#include "base/array.h"
#include "text/unicode/properties.h"

#include <philomark/text.h>

/* The next stretch from `at` on that NFC might change. It is empty at the end of the text. */
pm_byte_range pm_nfc_next_run(const pm_unicode *unicode, pm_slice text, size_t at);

/* Working memory for one thread. It starts zeroed. */
typedef struct pm_nfc {
    PM_ARRAY(int32_t) codes;
    PM_ARRAY(int32_t) sorted;
} pm_nfc;

/* Normalizes one run, to bytes that `nfc` owns until its next call. False if memory ran out. */
bool pm_nfc_compose(pm_nfc *nfc, pm_slice run, pm_slice *composed);

void pm_nfc_release(pm_nfc *nfc);

#endif
