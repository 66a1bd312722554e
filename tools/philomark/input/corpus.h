/*
 * Reading records from files, folders and standard input, in any format, in bounded memory.
 *
 * A corpus cuts its inputs into batches, which is cheap and serial. A batch parses its records,
 * which any thread may do. A bad record is no failure: it comes back with `problem` set.
 */
#ifndef PM_INPUT_CORPUS_H
#define PM_INPUT_CORPUS_H

#include "input/record.h"

#include <philomark/status.h>

typedef enum pm_format {
    PM_FORMAT_AUTO,
    PM_FORMAT_JSONL,
    PM_FORMAT_JSON, /* Arrays of records, or records that span lines. */
    PM_FORMAT_CSV,
    PM_FORMAT_TSV,
    PM_FORMAT_TEXT, /* The file is one text. */
    PM_FORMAT_LINES /* Each line is one text. */
} pm_format;

/* The names of the formats, in order, and then NULL. */
extern const char *const pm_format_names[];

/* The strings must outlive the corpus. Fields are dotted paths; "" matches nothing. */
typedef struct pm_corpus_options {
    int format; /* A pm_format. */
    bool keep_crlf;
    const char *encoding; /* A name that iconv knows, for files with no byte-order mark, or NULL. */
    const char *text_field;
    const char *tokens_field;
    const char *id_field;
    uint64_t max_record_bytes;
    const char *const *outputs; /* Never read, and nor are standard output and error. */
    size_t n_outputs;
    pm_slice reserved; /* Paths, each ended by a NUL, that may be neither input nor output. */
} pm_corpus_options;

#define PM_CORPUS_OPTIONS_INIT                                                                     \
    {                                                                                              \
        .text_field = "text", .tokens_field = "token_ids", .id_field = "id",                       \
        .max_record_bytes = 256 << 20                                                              \
    }

typedef struct pm_corpus pm_corpus;
typedef struct pm_batch pm_batch;

/* No paths, or "-", means standard input. Fails if a path that is named cannot be read. */
pm_status pm_corpus_open(const char *const *paths, size_t n_paths, const pm_corpus_options *options,
                         pm_corpus **corpus, pm_error *error);
void pm_corpus_close(pm_corpus *corpus);

/*
 * The simple way to read, on one thread. `*record` is valid until the next call, and NULL after the
 * last record. Fails only when memory runs out. For threads, see scan.h.
 */
pm_status pm_corpus_next(pm_corpus *corpus, const pm_record **record, pm_error *error);

/* Replaces the batch with the next records, at most `max_records`. It is empty at the end. */
pm_status pm_corpus_read(pm_corpus *corpus, pm_batch *batch, uint64_t max_records, pm_error *error);

/* The size of all inputs as stored, or 0 if one is a stream of unknown length. */
uint64_t pm_corpus_stored_bytes(const pm_corpus *corpus);

/* About how many of those bytes have been read. */
uint64_t pm_corpus_progress(const pm_corpus *corpus);

/* Appends the name, size and time of each input. Equal corpora give equal bytes. */
void pm_corpus_describe(const pm_corpus *corpus, pm_buffer *out);

pm_batch *pm_batch_create(void); /* NULL if memory ran out. */
void pm_batch_destroy(pm_batch *batch);

/* Parses the next record, which is valid until the next call. NULL after the last. */
const pm_record *pm_batch_next(pm_batch *batch);

/* How many records the batch was cut into. A chat counts once. */
size_t pm_batch_count(const pm_batch *batch);

/* The bytes of those records, end to end. */
pm_slice pm_batch_bytes(const pm_batch *batch);

/* What pm_corpus_progress was once this batch had been cut. */
uint64_t pm_batch_progress(const pm_batch *batch);

/* Gives back the records' memory, if it is much. */
void pm_batch_clear(pm_batch *batch);

#endif
