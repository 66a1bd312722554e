/* Small tokenizers for tests. Their JSON is written with ` for the double quote. */
#ifndef PM_TESTS_TEXT_SAMPLES_H
#define PM_TESTS_TEXT_SAMPLES_H

#include "support/fixtures.h"

#include <philomark/text.h>

#define BYTE_LEVEL "`pre_tokenizer`:{`type`:`ByteLevel`,`add_prefix_space`:false},"

/* Turns each ` into a double quote, in memory that the caller frees. */
char *requote(const char *json);

/*
 * A file with `sections`, and a byte-level model in which a byte's id is its value plus `shift`.
 * Its merges are "aa" and then "aaaa", with the next ids. The caller frees it.
 */
char *byte_tokenizer_json(const char *sections, int shift);

/* Loads and frees `json`, which must be valid. */
pm_tokenizer *tokenizer_from(char *json);

#endif
