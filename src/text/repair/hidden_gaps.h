/* Zero-width spaces that were put in place of spaces, and not beside them or within words. */
#ifndef PM_TEXT_REPAIR_HIDDEN_GAPS_H
#define PM_TEXT_REPAIR_HIDDEN_GAPS_H

#include "base/bytes.h"

/* Whether the zero-width spaces of a text, which is valid UTF-8, stand for spaces. */
bool pm_has_hidden_gaps(pm_slice text);

#endif
