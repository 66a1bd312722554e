/* Keeping keys out of messages, even those that were typed in the wrong place. */
#ifndef PM_CONFIG_REDACT_H
#define PM_CONFIG_REDACT_H

#include "base/portable.h"

/* Whether `text` holds as many digits together as a real key, and so may be a misplaced one. */
bool pm_resembles_key(const char *text);

/* Copies `text` for a message, with control characters and all that might be a key blanked out. */
void pm_redact(const char *text, char *redacted, size_t capacity);

#endif
