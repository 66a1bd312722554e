/* UTF-8: checking it, and writing users' text where it must stay text. */
#ifndef PM_BASE_UTF8_H
#define PM_BASE_UTF8_H

#include "base/bytes.h"

/* Reads one character and returns its length, or 0 if `text` does not start with a valid one. */
size_t pm_utf8_read(pm_slice text, uint32_t *code);

/* Writes one character, of at most four bytes, and returns its length. */
size_t pm_utf8_write(char *out, uint32_t code);

/* The length of the longest prefix that is valid UTF-8. */
size_t pm_utf8_valid_prefix(pm_slice text);

/*
 * Both write control characters, line separators and changes of direction as \u escapes, and bytes
 * that are not UTF-8 as U+FFFD, so what they write is safe on a terminal.
 */
void pm_write_json_string(pm_buffer *out, pm_slice text); /* With its quotes. */
void pm_write_printable(pm_buffer *out, pm_slice text);

#endif
