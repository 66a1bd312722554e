/*
 * Reading records from files, folders and standard input, in any format, in bounded memory.
 *
 * A corpus splits its inputs into batches, which is cheap and serial. A batch parses its records,
 * which any thread may do. A bad record is no failure: it comes back with `problem` set.
 */
#ifndef PM_INPUT_CORPUS_H
#define PM_INPUT_CORPUS_H

#include "input/digest.h"
#include "input/record.h"

#include <philomark/status.h>

typedef struct pm_format pm_format;

/* The strings must outlive the corpus. Fields are dotted paths; "" matches nothing. */
typedef struct pm_corpus_options {
    const pm_format *format; /* NULL to go by each file's name and contents. */
    bool keep_crlf;
    bool prefers_text;    /* As in pm_record_reader. */
    bool digests_inputs;  /* For pm_corpus_digests. */
    const char *encoding; /* A name that iconv knows, for files with no byte-order mark, or NULL. */
    const char *text_field;
    const char *tokens_field;
    const char *id_field;
    const char *group_field; /* NULL unless records are grouped. */
    uint64_t max_record_bytes;
    const char *python; /* Runs the converter. NULL for the one beside this program or on PATH. */
    const char *python_path;    /* NULL, or its "PYTHONPATH=..." in place of ours. */
    uint64_t document_seconds;  /* How long the converter may take to give more of a document. */
    const char *const *outputs; /* Never read, and nor are standard output and error. */
    size_t n_outputs;
    pm_slice reserved; /* Paths, each ended by a NUL, that may be neither input nor output. */

    /* Optional. Hears, once each and in order, of the choices that files' contents made. */
    void (*announce)(void *user, const char *source, const char *choice);
    void *user;
} pm_corpus_options;

#define PM_CORPUS_OPTIONS_INIT                                                                     \
    {                                                                                              \
        .text_field = PM_TEXT_FIELD, .tokens_field = PM_TOKENS_FIELD, .id_field = PM_ID_FIELD,     \
        .max_record_bytes = 256 << 20, .document_seconds = 60                                      \
    }

typedef struct pm_corpus pm_corpus;
typedef struct pm_batch pm_batch;

/* No paths, or "-", means standard input. Fails if a path that is named cannot be read. */
pm_status pm_corpus_open(const char *const *paths, size_t n_paths, const pm_corpus_options *options,
                         pm_corpus **corpus, pm_error *error);
void pm_corpus_close(pm_corpus *corpus);

/*
 * The simple way to read, on one thread. `*record` is valid until the next call, and NULL after the
 * last record. Fails only when memory runs out. For threads, see pipeline.h.
 */
pm_status pm_corpus_next(pm_corpus *corpus, const pm_record **record, pm_error *error);

/* Replaces the batch with the next records, at most `max_records`. It is empty at the end. */
pm_status pm_corpus_read(pm_corpus *corpus, pm_batch *batch, uint64_t max_records, pm_error *error);

/* Passes on the choices of a batch that has been parsed. It may run beside pm_corpus_read. */
void pm_corpus_announce(pm_corpus *corpus, const pm_batch *batch);

/* Whether all inputs are regular files, which pm_corpus_rewind lets us read again. */
bool pm_corpus_can_rewind(const pm_corpus *corpus);
void pm_corpus_rewind(pm_corpus *corpus);

/* Passes over the first inputs unread. Call it before anything has been read. */
void pm_corpus_skip_inputs(pm_corpus *corpus, uint64_t count);

/* The size of all inputs as stored, or 0 if one is a stream of unknown length. */
uint64_t pm_corpus_stored_bytes(const pm_corpus *corpus);

/* About how many of those bytes have been read. */
uint64_t pm_corpus_progress(const pm_corpus *corpus);

/* One for each input, in order, once all have been read with `digests_inputs` set. */
const pm_input_digest *pm_corpus_digests(const pm_corpus *corpus, size_t *count);

/* Appends the name, size and time of each input. Equal corpora give equal bytes. */
void pm_corpus_describe(const pm_corpus *corpus, pm_buffer *out);

#endif
