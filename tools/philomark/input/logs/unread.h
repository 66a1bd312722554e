/* Judging whether a value that the table of shapes does not read may hold the model's text. */
#ifndef PM_INPUT_LOGS_UNREAD_H
#define PM_INPUT_LOGS_UNREAD_H

#include "base/json.h"

enum { PM_MIN_PROSE_BYTES = 40 };

/* Whether a JSON value holds a string that reads as prose, and not as a name or a code. */
bool pm_holds_prose(pm_slice value);

/* Whether a JSON value has replies or chunks somewhere in it, or is one logged as a string. */
bool pm_holds_reply(pm_slice value);

/* Whether a member's name, such as `model_response`, says that it holds the model's text. */
bool pm_names_answer(pm_slice name);

/* Counts the chunks in any text, also those that were escaped or that Python printed. */
size_t pm_count_chunks(pm_slice text);

#endif
