#include "input/corpus.h"

#include "base/error.h"
#include "input/batch.h"

#include <inttypes.h>
#include <stdlib.h>

/* Enough work to hide the locking, and little enough to stay in a core's cache. */
enum { BATCH_BYTES = 128 << 10, BATCH_RECORDS = 1024 };

struct pm_corpus {
    pm_corpus_options options;
    pm_inputs inputs;
    size_t next_input;
    pm_cutter cutter;      /* Open if it has an input. */
    uint64_t bytes_closed; /* The stored size of the inputs before it. */
    pm_batch *batch;       /* For pm_corpus_next. */
};

pm_status pm_corpus_open(const char *const *paths, size_t n_paths, const pm_corpus_options *options,
                         pm_corpus **corpus, pm_error *error)
{
    *corpus = NULL;
    if (options->encoding && !pm_encoding_exists(options->encoding))
        return PM_FAIL(error, PM_ERR_ARGUMENT, "unknown encoding; `iconv -l` lists the names");
    pm_corpus *opened = calloc(1, sizeof *opened);
    if (opened)
        opened->batch = pm_batch_create();
    const pm_status status = opened && opened->batch
                                 ? pm_inputs_list(paths, n_paths, options, &opened->inputs, error)
                                 : PM_FAIL(error, PM_ERR_MEMORY, "out of memory");
    if (status != PM_OK) {
        pm_corpus_close(opened);
        return status;
    }
    opened->options = *options;
    *corpus = opened;
    return PM_OK;
}

void pm_corpus_close(pm_corpus *corpus)
{
    if (!corpus)
        return;
    pm_cutter_close(&corpus->cutter);
    pm_inputs_free(&corpus->inputs);
    pm_batch_destroy(corpus->batch);
    free(corpus);
}

static uint64_t bytes_read(const pm_cutter *cutter)
{
    return cutter->stream ? pm_stream_position(cutter->stream) : 0;
}

/* Cuts one more record into the batch. False if the batch should go as it is. */
static bool cut_record(pm_corpus *corpus, pm_batch *batch)
{
    pm_cutter *cutter = &corpus->cutter;
    for (;;) {
        if (!cutter->input && corpus->next_input == corpus->inputs.count)
            return false;
        if (!cutter->input)
            pm_cutter_open(cutter, &corpus->inputs.items[corpus->next_input++], &corpus->options);
        if (pm_batch_count(batch) > 0 && pm_cutter_may_block(cutter))
            return false;
        pm_piece piece;
        if (pm_cutter_next(cutter, &piece, &batch->bytes)) {
            pm_buffer_append(&batch->pieces, &piece, sizeof piece);
            return true;
        }
        corpus->bytes_closed += cutter->input->is_stream ? bytes_read(cutter) : cutter->input->size;
        pm_cutter_close(cutter);
    }
}

pm_status pm_corpus_read(pm_corpus *corpus, pm_batch *batch, uint64_t max_records, pm_error *error)
{
    pm_batch_clear(batch);
    batch->options = &corpus->options;
    while (pm_batch_count(batch) < max_records && pm_batch_count(batch) < BATCH_RECORDS &&
           batch->bytes.size < BATCH_BYTES && cut_record(corpus, batch)) {
        if (batch->bytes.failed || batch->pieces.failed) {
            pm_batch_clear(batch);
            return PM_FAIL(error, PM_ERR_MEMORY, "out of memory while reading %s",
                           corpus->cutter.input->path);
        }
    }
    batch->progress = pm_corpus_progress(corpus);
    return PM_OK;
}

pm_status pm_corpus_next(pm_corpus *corpus, const pm_record **record, pm_error *error)
{
    *record = pm_batch_next(corpus->batch);
    if (!*record) {
        PM_TRY(pm_corpus_read(corpus, corpus->batch, UINT64_MAX, error));
        *record = pm_batch_next(corpus->batch);
    }
    return PM_OK;
}

uint64_t pm_corpus_stored_bytes(const pm_corpus *corpus)
{
    uint64_t total = 0;
    for (size_t i = 0; i < corpus->inputs.count; i++) {
        if (corpus->inputs.items[i].is_stream)
            return 0;
        total += corpus->inputs.items[i].size;
    }
    return total;
}

uint64_t pm_corpus_progress(const pm_corpus *corpus)
{
    return corpus->bytes_closed + bytes_read(&corpus->cutter);
}

void pm_corpus_describe(const pm_corpus *corpus, pm_buffer *out)
{
    for (size_t i = 0; i < corpus->inputs.count; i++) {
        const pm_input *input = &corpus->inputs.items[i];
        pm_buffer_printf(out, "%zu:%s %" PRIu64 " %jd.%09ld\n", strlen(input->path), input->path,
                         input->size, (intmax_t)input->modified.tv_sec, input->modified.tv_nsec);
    }
}
