/* Which files a tokenizer's path means. */
#ifndef PM_BASE_TOKENIZER_FILES_H
#define PM_BASE_TOKENIZER_FILES_H

#include "base/bytes.h"
#include "base/files.h"

/* What may stand beside a tiktoken file, which holds no pattern and no special token. */
#define PM_TOKENIZER_CONFIG "tokenizer_config.json"
#define PM_TOKENIZER_SCRIPTS "tokenization_*.py"

/* Whether `start`, the first bytes of a file, is a line such as "IQ== 0". */
bool pm_is_tiktoken(pm_slice start);

/*
 * Appends the path of every file that decides the ids, each with a NUL after it. The first holds
 * the vocabulary: it is `path` itself or, for a folder, the best file there. For a folder with
 * none, it is the tokenizer.json that is missing. Check `paths->failed`.
 */
void pm_tokenizer_files(const char *path, pm_buffer *paths);

/* The same with `path`, and with the tokenizer.json that would take over if it were written. */
void pm_tokenizer_files_to_guard(const char *path, pm_buffer *paths);

/* Visits the paths of such a list. */
#define PM_EACH_PATH(path, list)                                                                   \
    for (const char *(path) = (list).data; (path) != pm_slice_end(list); (path) += strlen(path) + 1)

/*
 * The SHA-256 of a regular file, or of the files that a tokenizer's path means. Of a GGUF file it
 * takes only the tokenizer's entries, so a model of any size costs little, however it is quantized.
 * Returns 0 or an errno value.
 */
int pm_digest_file(const char *path, uint8_t digest[PM_DIGEST_SIZE]);

#endif
