/* `philomark tokenize`: prints the token ids of each record. */
#include "cli/cli.h"
#include "commands.h"

#include "base/error.h"
#include "input/pipeline.h"
#include "output/result.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct tokenize_run {
    pm_tokenizer *tokenizer;
    uint64_t n_problems;
} tokenize_run;

static pm_status create_worker(const void *user, void **worker, pm_error *error)
{
    const tokenize_run *run = user;
    pm_encoder *encoder;
    PM_TRY(pm_encoder_create(run->tokenizer, &encoder, error));
    *worker = encoder;
    return PM_OK;
}

static void destroy_worker(void *worker)
{
    pm_encoder_destroy(worker);
}

static void write_tokens(pm_buffer *out, const pm_record *record, const int32_t *tokens,
                         size_t count)
{
    pm_json_writer json = {.out = out};
    pm_json_open(&json, NULL, '{');
    pm_write_identity(&json, record);
    pm_write_ids(&json, "token_ids", tokens, count);
    pm_json_close(&json, '}');
}

/* The job's counts get one byte for each record that has a problem. */
static void encode_batch(const void *user, void *worker, pm_job *job)
{
    (void)user;
    for (const pm_record *record; (record = pm_batch_next(&job->batch));) {
        const int32_t *tokens = record->tokens;
        size_t count = record->n_tokens;
        pm_result failure = {.record = record, .problem = record->problem};
        pm_error error, placed;
        if (!record->problem && record->text.data &&
            pm_encoder_encode(worker, record->text.data, record->text.size, &tokens, &count, NULL,
                              &error) != PM_OK) {
            pm_explain_failure(&placed, record, error.message, "");
            failure.problem = placed.message;
        }
        if (failure.problem) {
            pm_write_result(&job->output, &failure);
            pm_buffer_puts(&job->counts, "!");
        } else {
            write_tokens(&job->output, record, tokens, count);
        }
        pm_buffer_puts(&job->output, "\n");
    }
}

static pm_status deliver_tokens(void *user, const pm_job *job, pm_error *error)
{
    tokenize_run *run = user;
    run->n_problems += job->counts.size;
    return pm_cli_write(STDOUT_FILENO, pm_buffer_slice(&job->output), "standard output", error);
}

int pm_command_tokenize(int argc, char **argv)
{
    const char *tokenizer = NULL;
    uint64_t threads = 0;
    pm_corpus_options input = PM_CORPUS_OPTIONS_INIT;
    input.tokens_field = "";
    input.announce = pm_cli_announce;
    const pm_option options[] = {PM_OPTION_TOKENIZER(&tokenizer), PM_OPTION_THREADS(&threads), {0}};
    const pm_usage usage = {
        .synopsis = "tokenize --tokenizer FILE [OPTION...] [INPUT...]",
        .description =
            "Prints {\"token_ids\": [...]} for the text of each record, with its id if it has "
            "one.\n"
            "No special tokens are added. Ids in the input count only with --tokens-field.",
        .options = options,
        .input = &input,
        .max_operands = SIZE_MAX};
    const pm_operands paths = pm_cli_parse(&usage, argc, argv);
    if (!tokenizer)
        return pm_cli_fail(
            "tokenize needs --tokenizer, with a tokenizer.json, its folder or a GGUF file");

    tokenize_run run = {0};
    const pm_pipeline pipeline = {pm_cli_threads(threads), &run,         create_worker,
                                  destroy_worker,          encode_batch, deliver_tokens};
    pm_corpus *corpus;
    pm_error error;
    pm_status status = pm_cli_open_corpus(paths, &input, &corpus, &error);
    if (status == PM_OK)
        status = pm_tokenizer_load(tokenizer, &run.tokenizer, &error);
    if (status == PM_OK)
        status = pm_pipeline_run(&pipeline, corpus, &error);
    pm_tokenizer_destroy(run.tokenizer);
    pm_corpus_close(corpus);

    if (status != PM_OK)
        return pm_cli_fail("%s", error.message);
    if (run.n_problems > 0)
        pm_cli_note("%" PRIu64 " could not be tokenized; see the lines with an \"error\"",
                    run.n_problems);
    return run.n_problems > 0 ? PM_EXIT_RECORDS : PM_EXIT_OK;
}
