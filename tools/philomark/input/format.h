/* Telling a file's format from its name and its first bytes. */
#ifndef PM_INPUT_FORMAT_H
#define PM_INPUT_FORMAT_H

#include "input/corpus.h"

/* How much of a file is looked at. The answers never depend on more. */
enum { PM_SNIFF_BYTES = 64 << 10 };

/* If `start` begins something that we do not read, what it is and what to do; otherwise NULL. */
const char *pm_format_foreign(pm_slice start);

/* Whether the first line is a whole JSON object, which settles a stream's format at once. */
bool pm_format_first_line_is_record(pm_slice start);

/* Whether `start` opens an array of chat messages, which are not records by themselves. */
bool pm_format_opens_chat(pm_slice start, const pm_corpus_options *options);

/* Never PM_FORMAT_AUTO. */
pm_format pm_format_guess(const char *path, pm_slice start, const pm_corpus_options *options);

#endif
