/*
 * Where the results of a scan go. A regular file gets a checkpoint beside it, which never counts
 * more than the disk holds, so that a scan killed at any moment can be finished.
 */
#ifndef PM_OUTPUT_OUTPUT_H
#define PM_OUTPUT_OUTPUT_H

#include "input/corpus.h"
#include "output/checkpoint.h"

typedef struct pm_output {
    const char *name; /* For messages. */
    int descriptor;
    bool is_ours;         /* We opened it, and will close it. */
    pm_buffer state_path; /* Empty if no checkpoints are kept. */
    pm_checkpoint progress;
    pm_buffer draft_path; /* Where `descriptor` writes during a rescan. */
    int old_results;      /* During a rescan, the output itself, kept open for its lock. */
    double saved_at;
} pm_output;

typedef struct pm_output_request {
    const char *path; /* "-" is standard output. */
    bool resume;
    bool of_groups; /* Their results come at the end, so there is nothing to resume. */
    /* All that decides the results, besides the corpus: */
    const pm_config *config;
    const pm_corpus_options *input;
    uint32_t flags;
    pm_slice signer; /* The public key of the receipts; empty if there are none. */
} pm_output_request;

/*
 * On resuming, checks that nothing has changed and reads `corpus` up to the checkpoint. A refusal
 * leaves the files as they were. Release `output` even after a failure.
 */
pm_status pm_output_open(pm_output *output, const pm_output_request *request, pm_corpus *corpus,
                         pm_error *error);

/* Writes the results of the next batch. */
pm_status pm_output_write(pm_output *output, const pm_batch *batch, pm_slice results,
                          const pm_verdict_counts *counts, pm_error *error);

/* Makes sure that all was written. */
pm_status pm_output_finish(pm_output *output, pm_error *error);

void pm_output_release(pm_output *output);

#endif
