/* What the Python script beside a tiktoken file says. It is read as text, and never run. */
#ifndef PM_TEXT_FORMATS_SCRIPT_H
#define PM_TEXT_FORMATS_SCRIPT_H

#include "base/bytes.h"
#include "base/error.h"

/*
 * Appends what the script assigns to pat_str or PAT_STR, if anything. That must be a raw string or
 * "|".join([...]) of such, and happen once. One of the names may also be set to the other.
 */
pm_status pm_script_pattern(pm_slice script, pm_buffer *pattern, pm_error *error);

/* Whether `words` occur in the script with a whole number just after them. */
bool pm_script_number(pm_slice script, const char *words, int32_t *number);

#endif
