/* Turning strings of JSON, and the pieces of a log, into the texts that are scored. */
#ifndef PM_INPUT_RECORD_TEXTS_H
#define PM_INPUT_RECORD_TEXTS_H

#include "input/record.h"

void pm_record_read_json_text(pm_record_reader *reader, pm_slice string);

/* Reads the first text of `reader->log`, which has pieces. */
void pm_record_read_first_reply(pm_record_reader *reader);

#endif
