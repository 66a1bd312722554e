#include "input/corpus.h"

#include "base/error.h"
#include "input/joiner.h"

#include <inttypes.h>
#include <stdlib.h>

/* Enough work to hide the locking, and little enough to stay in a core's cache. */
enum { BATCH_BYTES = 128 << 10, BATCH_RECORDS = 1024 };

struct pm_corpus {
    pm_corpus_options options;
    pm_inputs inputs;
    pm_input_digest *digests; /* One for each input, or NULL. */
    size_t next_input;
    pm_file_reader reader;
    pm_joiner joiner;
    pm_converter converter;
    uint64_t bytes_closed; /* The stored size of the inputs before the reader's. */
    pm_reading_choices announced;
    pm_batch batch; /* For pm_corpus_next. */
};

pm_status pm_corpus_open(const char *const *paths, size_t n_paths, const pm_corpus_options *options,
                         pm_corpus **corpus, pm_error *error)
{
    *corpus = NULL;
    if (options->encoding && !pm_encoding_exists(options->encoding))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "unknown encoding; `iconv -l` lists the names");
    pm_corpus *opened = calloc(1, sizeof *opened);
    PM_TRY(pm_allocated(opened, error));
    pm_status status = pm_inputs_list(paths, n_paths, options, &opened->inputs, error);
    if (status == PM_OK && options->digests_inputs) {
        opened->digests = calloc(opened->inputs.count + 1, sizeof *opened->digests);
        status = pm_allocated(opened->digests, error);
    }
    if (status != PM_OK) {
        pm_corpus_close(opened);
        return status;
    }
    opened->options = *options;
    *corpus = opened;
    return PM_OK;
}

static void close_file(pm_corpus *corpus)
{
    pm_file_reader_close(&corpus->reader);
    pm_joiner_close(&corpus->joiner);
}

void pm_corpus_close(pm_corpus *corpus)
{
    if (!corpus)
        return;
    close_file(corpus);
    pm_converter_stop(&corpus->converter);
    free(corpus->announced.items);
    free(corpus->digests);
    pm_inputs_free(&corpus->inputs);
    pm_batch_free(&corpus->batch);
    free(corpus);
}

/* False if the batch should go as it is. */
static bool read_record(pm_corpus *corpus, pm_batch *batch, pm_raw_record *record)
{
    pm_file_reader *reader = &corpus->reader;
    while (reader->input || corpus->next_input < corpus->inputs.count) {
        if (!reader->input)
            pm_file_reader_open(reader, &corpus->inputs.items[corpus->next_input++],
                                &corpus->options, &corpus->converter);
        const bool has_record = pm_joiner_next(&corpus->joiner, reader, batch, record);
        if (has_record || !reader->finished)
            return has_record;
        corpus->bytes_closed +=
            reader->input->is_stream ? pm_file_reader_position(reader) : reader->input->stamp.size;
        if (corpus->digests)
            corpus->digests[corpus->next_input - 1] = pm_file_reader_digest(reader);
        close_file(corpus);
    }
    return false;
}

pm_status pm_corpus_read(pm_corpus *corpus, pm_batch *batch, uint64_t max_records, pm_error *error)
{
    pm_batch_clear(batch);
    batch->options = &corpus->options;
    pm_raw_record record;
    while (batch->records.count < PM_MIN(max_records, BATCH_RECORDS) &&
           batch->bytes.size < BATCH_BYTES && read_record(corpus, batch, &record)) {
        if (batch->bytes.failed || batch->problems.failed || !PM_PUSH(batch->records, record)) {
            pm_batch_clear(batch);
            return PM_FAIL(error, PM_ERR_MEMORY, "out of memory while reading %s", record.source);
        }
        if (batch->records.count == 1 && record.number == 1 && record.format &&
            corpus->reader.is_converting)
            batch->document = corpus->next_input - 1;
    }
    batch->progress = pm_corpus_progress(corpus);
    return PM_OK;
}

void pm_corpus_announce(pm_corpus *corpus, const pm_batch *batch)
{
    for (size_t i = 0; corpus->options.announce && i < batch->choices.count; i++) {
        const pm_reading_choice *choice = &batch->choices.items[i];
        if (pm_choices_add(&corpus->announced, choice->source, "%s", choice->words))
            corpus->options.announce(corpus->options.user, choice->source, choice->words);
    }
}

pm_status pm_corpus_next(pm_corpus *corpus, const pm_record **record, pm_error *error)
{
    *record = pm_batch_next(&corpus->batch);
    if (!*record) {
        pm_corpus_announce(corpus, &corpus->batch);
        PM_TRY(pm_corpus_read(corpus, &corpus->batch, UINT64_MAX, error));
        *record = pm_batch_next(&corpus->batch);
        pm_corpus_announce(corpus, &corpus->batch);
    }
    return PM_OK;
}

bool pm_corpus_can_rewind(const pm_corpus *corpus)
{
    for (size_t i = 0; i < corpus->inputs.count; i++)
        if (corpus->inputs.items[i].is_stream)
            return false;
    return true;
}

void pm_corpus_rewind(pm_corpus *corpus)
{
    close_file(corpus);
    corpus->next_input = 0;
    corpus->bytes_closed = 0;
}

void pm_corpus_skip_inputs(pm_corpus *corpus, uint64_t count)
{
    while (corpus->next_input < PM_MIN(count, corpus->inputs.count))
        corpus->bytes_closed += corpus->inputs.items[corpus->next_input++].stamp.size;
}

uint64_t pm_corpus_stored_bytes(const pm_corpus *corpus)
{
    uint64_t total = 0;
    for (size_t i = 0; i < corpus->inputs.count; i++)
        total += corpus->inputs.items[i].stamp.size;
    return pm_corpus_can_rewind(corpus) ? total : 0;
}

uint64_t pm_corpus_progress(const pm_corpus *corpus)
{
    return corpus->bytes_closed + pm_file_reader_position(&corpus->reader);
}

const pm_input_digest *pm_corpus_digests(const pm_corpus *corpus, size_t *count)
{
    *count = corpus->digests ? corpus->next_input : 0;
    return corpus->digests;
}

void pm_corpus_describe(const pm_corpus *corpus, pm_buffer *out)
{
    for (size_t i = 0; i < corpus->inputs.count; i++) {
        const pm_input *input = &corpus->inputs.items[i];
        pm_buffer_printf(out, "%zu:%s %" PRIu64 " %jd.%09ld\n", strlen(input->path), input->path,
                         input->stamp.size, (intmax_t)input->stamp.modified.tv_sec,
                         input->stamp.modified.tv_nsec);
    }
}
