/*
 * The text to score for the arguments of a call of a tool.
 *
 * Some models write arguments as JSON, escapes and all. Others write the bare values, and their
 * server makes JSON of those. A log does not say which, so the text is the JSON followed by each of
 * its strings that has an escape, decoded. It does not depend on the key, and a context that both
 * forms have counts once, so the p-value needs no correction.
 */
#ifndef PM_INPUT_LOGS_ARGUMENTS_H
#define PM_INPUT_LOGS_ARGUMENTS_H

#include "base/bytes.h"

/* Appends a checked value as models write JSON, whatever layout and escapes the log gave it. */
void pm_arguments_write_json(pm_slice value, pm_buffer *text, pm_buffer *scratch);

/* Appends the decoded strings, if the text is JSON. It may be cut short. */
void pm_arguments_add_decoded(pm_buffer *text, pm_buffer *scratch);

#endif
