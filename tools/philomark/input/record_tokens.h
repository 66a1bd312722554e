/* Reading a record's token ids, and judging whether they or its text are to be scored. */
#ifndef PM_INPUT_RECORD_TOKENS_H
#define PM_INPUT_RECORD_TOKENS_H

#include "input/record.h"

/* Takes ids parted by commas or spaces, in brackets or not, without the padding at either end. */
void pm_record_read_tokens(pm_record_reader *reader, pm_slice list, const char *field);

/* Takes the value of the tokens field: an array, or a string that holds such a list. */
void pm_record_read_json_tokens(pm_record_reader *reader, pm_slice value);

/* Whether that value, which may be absent, has ids or should have. */
bool pm_record_has_tokens(pm_slice value, bool has_text);

/*
 * Forgets the ids that were read if they are far too few for the text, which may still be escaped.
 * Under `prefers_text` any text is enough. Returns whether it did.
 */
bool pm_record_drop_partial_tokens(pm_record_reader *reader, pm_slice text);

/* Notes that the ids were chosen over a text. */
void pm_record_note_tokens(pm_record_reader *reader);

#endif
