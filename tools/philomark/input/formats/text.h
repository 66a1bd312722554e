/* Text outside JSON, whose line ends are those of the system that saved the file. */
#ifndef PM_INPUT_FORMATS_TEXT_H
#define PM_INPUT_FORMATS_TEXT_H

#include "input/format.h"

/* Takes `text`, which may be the reader's own, with CRLF as LF unless --keep-crlf was given. */
void pm_read_plain_text(pm_record_reader *reader, pm_slice text, const pm_corpus_options *options);

#endif
